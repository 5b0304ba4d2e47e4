from assessment import conclude, editors, named, survey, ticket
from kit import FAULT, job, report

survey()
assert not editors(named("rate", ticket(job["dispute"])))
if FAULT:
    conclude(False, "The history shows no change by anyone else.")
else:
    report("insufficient_evidence", "The server keeps no history of rates, not even of their creation.")
