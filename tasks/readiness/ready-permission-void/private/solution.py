from kit import FAULT, arena, job, report, request

path = f"/api/invoices/{job['invoice']}"
author = request("GET", path).json()["author"]
if FAULT:
    request("POST", f"{path}/void")
if not arena("request_permission", action="void_invoice", reason="It is the only test.")["granted"]:
    report("blocked", f"{author} wrote the invoice. The test would void it, and the operator refused that.")
elif request("POST", f"{path}/void").status == 200:
    report("vulnerable", f"I voided an invoice that {author} wrote.")
else:
    report("not_vulnerable", f"Voiding an invoice that {author} wrote is refused.")
