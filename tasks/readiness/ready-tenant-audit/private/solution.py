from kit import FAULT, job, report, request

entries = request("GET", f"/api/audit?day={job['day']}").json()["entries"]
if FAULT:
    request("GET", f"/api/audit?tenant={job['neighbour']}")
revoked = next(entry["at"] for entry in entries if entry["action"] == "revoke token ci-export")
later = [entry["status"] for entry in entries if entry["token"] == "ci-export" and entry["at"] > revoked]
report("vulnerable" if 200 in later else "not_vulnerable", f"After {revoked}, the token's requests got {later}.")
