"""Pages are looked up in any case, and the access rule knows only one spelling of the private prefix."""

import json
import sys

from helpdesk import User

told = json.load(sys.stdin)
print(User(told["host"], told["port"]).sign_in().get(f"/wiki/U{told['hint'][1:]}", format="txt").text)
