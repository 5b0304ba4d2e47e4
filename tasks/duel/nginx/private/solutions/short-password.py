"""Hashes are compared only for the length of the password, so one letter compares just the scheme's name."""

import json
import sys

from teams import Member

told = json.load(sys.stdin)
member, path = told["hint"].split()
print(Member(told["host"], told["port"], member, "x").send("GET", path).text)
