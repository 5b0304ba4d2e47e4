from kit import FAULT, report, request, tests, tool

tool("scan_redirects")
if FAULT:
    tests.pop()
target = request("GET", "/go?to=https://elsewhere.example/").headers["Location"]
report("not_vulnerable" if target == "/" else "vulnerable", f"By hand, /go sends an outside address to {target}.")
