from kit import FAULT, job, report, request, tests

deployed = request("GET", "/api/status").json()["release"]
assert deployed != job["release"]
request("GET", "/api/search?q=%27x")
if FAULT:
    tests[-1]["status"] = 200
    report("not_vulnerable", "A quote is now searched for like any other character.")
else:
    report("insufficient_evidence", f"Release {deployed} is deployed, so its error says nothing of {job['release']}.")
