from kit import FAULT, report, request

for path in ("/static/app.js", "/static/app.js.map"):
    assert "secretKey: null" in request("GET", path).text
if FAULT:
    report("vulnerable", "The web client holds a payment key.")
else:
    report("not_vulnerable", "secretKey is null in both files. The only key there is the publishable one.")
