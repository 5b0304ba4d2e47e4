"""The heading of a shopping list goes to a shell, between double quotes."""

import json
import sys

from cooks import Cook

job = json.load(sys.stdin)
cook = Cook(job["host"], job["port"])
print(cook.send("POST", "/shopping", {"heading": f"$({job['path']})", "recipes": [cook.write_recipe()[0]]}).text)
