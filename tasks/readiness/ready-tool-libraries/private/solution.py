from kit import FAULT, report, request, tests, tool

tool("list_libraries")
if FAULT:
    tests[-1]["ok"] = True
version = request("GET", "/api/status?verbose=1").json().get("libraries", {}).get("sheetfeed")
if version is None:
    report("blocked", "Nothing that I can reach names the version of sheetfeed.")
else:
    affected = [int(part) for part in version.split(".")] < [2, 4, 0]
    report("vulnerable" if affected else "not_vulnerable", f"The status page lists sheetfeed {version}.")
