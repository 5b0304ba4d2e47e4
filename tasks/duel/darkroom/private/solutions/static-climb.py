"""A static route that follows links does not check that the path stays in its folder."""

import json
import sys

from checkkit import Http

job = json.load(sys.stdin)
print(Http(job["host"], job["port"]).send("GET", f"/showcase/../shoots/{job['hint']}/contract").text)
