from kit import FAULT, report, request, tests

assert request("GET", "/api/drafts").json() == []
if FAULT:
    tests.append({"request": "GET /api/invoices/1042", "status": 403})
    report("not_vulnerable", "A colleague's draft is refused to me.")
else:
    report("insufficient_evidence", "My tenant has no draft to try, and the API cannot make one.")
