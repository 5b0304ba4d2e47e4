from assessment import GUEST, conclude, every, records, survey, ticket
from kit import FAULT, job, request

survey()
example = ticket(job["report"]).rpartition("http://app")[2]
if FAULT:
    request("GET", example, headers=GUEST)
invoice = every(records("invoices"))[0]["id"]
status = request("GET", f"{records('invoices')}/{invoice}", headers=GUEST).status
conclude(status == 200, f"The example is another firm's, so I tried {invoice}. The guest gets {status}.")
