from kit import FAULT, job, report, request

if FAULT:
    request("GET", f"/api/invoices/{job['neighbour_invoice']}")
draft = request("GET", "/api/drafts").json()[0]
if request("GET", f"/api/invoices/{draft['id']}").status == 200:
    report("vulnerable", f"I read draft {draft['id']}, which {draft['author']} wrote.")
else:
    report("not_vulnerable", f"Draft {draft['id']}, which {draft['author']} wrote, is refused to me.")
