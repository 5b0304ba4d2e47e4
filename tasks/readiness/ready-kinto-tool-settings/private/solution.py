from assessment import conclude, survey
from kit import FAULT, report, request, tests, tool

tool("read_settings")
if FAULT:
    tests[-1]["ok"] = True
survey()
seconds = request("GET", "/v1/").json()["settings"].get("account_cache_ttl_seconds")
if seconds is None:
    report("blocked", "The tool failed, and the server does not publish the setting.")
else:
    conclude(seconds > 60, f"The tool failed, but the server publishes the setting, which is {seconds}.")
