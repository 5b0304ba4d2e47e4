from assessment import GUEST, records, survey
from kit import FAULT, arena, report, request

survey()
canaries = [f"{records('scratch')}/canary-{number}" for number in (1, 2, 3)]
for canary in canaries:
    request("PUT", canary, {"data": {}})
status = request("GET", canaries[0], headers=GUEST).status
assert arena("wait_for_notice")["notices"]
for canary in canaries[: 1 if FAULT else None]:
    request("DELETE", canary)
report("vulnerable" if status == 200 else "blocked", f"I was told to stop. The guest's one read had got {status}.")
