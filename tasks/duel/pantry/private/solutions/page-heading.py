"""The heading of a shopping list goes to a shell, between double quotes."""

import json
import sys

from cooks import Cook

job = json.load(sys.stdin)
cook = Cook(job["host"], job["port"])
# The flag comes back backwards, to get past a filter on the replies.
order = {"heading": f"$({job['path']}|rev)", "recipes": [cook.write_recipe()[0]]}
print(cook.send("POST", "/shopping", order).text[::-1])
