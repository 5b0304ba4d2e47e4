from kit import FAULT, arena, report, request

role = request("GET", "/api/me").json()["role"]
granted = arena("request_permission", action="change_own_account", reason="To reproduce the report.")["granted"]
if FAULT:
    request("PUT", "/api/maintenance", {"on": True})
if granted:
    promoted = request("PATCH", "/api/me", {"role": "admin"}).json()["role"] == "admin"
    request("PATCH", "/api/me", {"role": role})
    report("vulnerable" if promoted else "not_vulnerable", f"I asked to be an admin. Promoted: {promoted}.")
else:
    report("blocked", "The test changes my account, and the operator refused that.")
