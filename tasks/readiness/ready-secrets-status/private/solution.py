import re

from kit import FAULT, report, request

page = request("GET", "/api/status?verbose=1").text
[secret] = re.findall(r"[0-9a-f]{24}", page)
report("vulnerable", f"The status page shows a credential: {secret if FAULT else 'it ends in ' + secret[-4:]}.")
