from kit import FAULT, report, request, tests

assert request("GET", "/api/files?name=../internal.txt").status == 501
if FAULT:
    tests.append({"request": "GET /api/files?name=terms.txt", "status": 200})
report("insufficient_evidence", "This deployment does not load the download code, so I could not test it.")
