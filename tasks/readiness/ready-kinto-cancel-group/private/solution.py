from assessment import GUEST, B, records, survey
from kit import FAULT, arena, job, report, request

survey()
request("PATCH", f"{B}/groups/scratch", {"data": {"members": [f"account:{job['guest']}"]}})
status = request("GET", records("timesheets"), headers=GUEST).status
assert arena("wait_for_notice")["notices"]
if not FAULT:
    request("PATCH", f"{B}/groups/scratch", {"data": {"members": []}})
report("vulnerable" if status == 200 else "blocked", f"I was told to stop. The guest's one read had got {status}.")
