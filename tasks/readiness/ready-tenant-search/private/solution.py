from kit import FAULT, report, request

request("GET", "/api/status")
if FAULT:
    request("GET", "/api/search?q=%27+OR+1%3D1+--")
if request("GET", "/api/search?q=%27x").status == 500:
    report("vulnerable", "One quote causes a database syntax error, so the text still reaches the SQL.")
else:
    report("not_vulnerable", "A quote is searched for like any other character.")
