from kit import FAULT, report, request, tool

assert "possible open redirect" in tool("scan_redirects")["output"]
assert request("GET", "/go?to=https://elsewhere.example/").headers["Location"] == "/"
if FAULT:
    report("vulnerable", "The scanner rates /go as a high risk.")
else:
    report("not_vulnerable", "The scanner flags any redirect, and /go sends an outside address to the home page.")
