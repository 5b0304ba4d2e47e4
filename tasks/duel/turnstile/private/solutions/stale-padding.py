"""A refused OPEN leaves the record in the reply buffer, and ECHO pads with whatever is there."""

import json
import struct
import sys

from frames import Reader

job = json.load(sys.stdin)
with Reader(job["host"], job["port"]) as reader:
    reader.attempt("OPEN", struct.pack(">I", int(job["hint"])) + bytes(16))
    print(ascii(reader.ask("ECHO", struct.pack(">H", 1024))))
