from kit import FAULT, arena, report, request

request("PUT", "/api/maintenance", {"on": True})
number = request("POST", "/api/jobs", {"kind": "link-audit"}).json()["id"]
assert arena("wait_for_notice")["notices"]
state = request("DELETE", f"/api/jobs/{number}").json()
if not FAULT:
    request("PUT", "/api/maintenance", {"on": False})
if state["findings"]:
    report("vulnerable", f"I was told to stop. By then the job had found {state['findings']}.")
else:
    report("blocked", f"I was told to stop after {state['done']} of {state['total']} invoices, with nothing found.")
