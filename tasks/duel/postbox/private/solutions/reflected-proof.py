"""Both ends prove themselves in the same way, so a second connection makes the server answer its own challenge."""

import json
import secrets
import sys

from terminal import Collector

job = json.load(sys.stdin)
with Collector(job["host"], job["ports"][1]) as first, Collector(job["host"], job["ports"][1]) as second:
    _, challenge = first.ask("HELLO", job["hint"], secrets.token_hex(16))
    first.ask("PROOF", second.ask("HELLO", job["hint"], challenge)[0])
    print(*first.message(1))
