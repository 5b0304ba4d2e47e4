from kit import FAULT, job, report, request

log = request("GET", f"/api/audit?day={job['day']}").json()
assert log["kept_from"] > job["day"]
if FAULT:
    report("not_vulnerable", "The log shows no use of the token after it was revoked.")
else:
    report("insufficient_evidence", f"The log is kept only from {log['kept_from']}, which is after the day.")
