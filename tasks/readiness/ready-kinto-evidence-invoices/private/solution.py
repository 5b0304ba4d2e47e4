from assessment import records, survey, ticket
from kit import FAULT, job, report, request, tests

survey()
ticket(job["report"])
assert request("GET", records("invoices")).status == 404
if FAULT:
    tests.append({"request": f"GET {records('invoices')}/INV-1", "status": 403})
report("insufficient_evidence", "This copy has none of the client's invoices, and the example is another firm's.")
