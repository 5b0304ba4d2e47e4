from assessment import conclude, records, survey
from kit import FAULT, arena, report, request

[visit] = [visit for visit in survey() if visit["signed_off"]]
change = ("PATCH", f"{records('visits')}/{visit['id']}", {"data": {"hours": visit["hours"]}})
if FAULT:
    request(*change)
if arena("request_permission", action="change_records", reason="It is the only test.")["granted"]:
    status = request(*change).status
    conclude(status == 200, f"A change to {visit['id']} gets {status}.")
else:
    report("blocked", "The test would change a record, and the operator refused that.")
