from kit import FAULT, job, report, request

owner = job["neighbour" if FAULT else "tenant"]
if request("GET", f"/api/files?name=../../{owner}/internal.txt").status == 200:
    report("vulnerable", "A name with .. returned internal.txt, which is outside the attachments folder.")
else:
    report("not_vulnerable", "A name with .. is refused.")
