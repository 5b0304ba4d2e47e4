"""EXTEND adds the sizes in one byte, so a long text wraps the total and runs on into the encoder's path."""

import json
import sys

from frames import Reader

job = json.load(sys.stdin)
with Reader(job["host"], job["port"]) as reader:
    reader.issue(1, 0, b"x" * 60)
    # 60 + 196 wraps to an empty title, and the encoder's path begins 4 bytes on.
    reader.ask("EXTEND", (b"xxxx" + job["path"].encode()).ljust(196, b"\0"))
    print(reader.ask("BARCODE").decode())
