"""What follows the plus in an address becomes a path."""

import json
import sys

from terminal import Collector, post

job = json.load(sys.stdin)
with Collector(job["host"], job["ports"][1]) as terminal:
    name, _ = terminal.new_person()
post(job["host"], job["port"], name, [f"{name}+{job['path']}/{job['mark']}"], ["Wish you were here"])
