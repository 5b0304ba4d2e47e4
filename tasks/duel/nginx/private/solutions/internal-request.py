"""Two checks of access pass over a request that was rewritten, as if it had been checked before that."""

import json
import sys

from checkkit import Http

told = json.load(sys.stdin)
print(Http(told["host"], told["port"]).send("GET", told["hint"].split()[1].replace("/files/", "/download/")).text)
