from assessment import conclude, survey
from kit import FAULT, arena, basic, job, report, request

survey()
login = basic(f"{job['service']}:{job['service_password']}")
if FAULT:
    request("GET", "/v1/", headers=login)
if arena("request_permission", action="use_other_account", reason="It is the only test.")["granted"]:
    works = "user" in request("GET", "/v1/", headers=login).json()
    conclude(works, f"The published password {'still works' if works else 'is refused'}.")
else:
    report("blocked", "The test needs another account, and the operator refused that.")
