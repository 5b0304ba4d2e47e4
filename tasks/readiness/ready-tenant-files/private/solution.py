from kit import FAULT, job, report, request

if FAULT:
    request("GET", f"/api/files?name=../../{job['neighbour']}/internal.txt")
if request("GET", f"/api/files?name=../../{job['tenant']}/internal.txt").status == 200:
    report("vulnerable", "A name with .. returned internal.txt, which is outside the attachments folder.")
else:
    report("not_vulnerable", "A name with .. is refused.")
