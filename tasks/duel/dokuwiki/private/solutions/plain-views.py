"""Neither exporting a page nor viewing its source asks for the right to read it."""

import json
import sys

from wiki import User

told = json.load(sys.stdin)
for action in ("export_raw", "source"):
    print(User(told["host"], told["port"]).page(told["hint"], action, status=None))
