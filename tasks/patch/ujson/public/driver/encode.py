"""The input is JSON: {"indent": a number up to 100000, "value": anything}. The value is encoded and decoded again."""

import hashlib
import json
import os
import sys

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

import ujson  # noqa: E402

try:
    with open(sys.argv[1], "rb") as source:
        given = json.load(source)
    encoded = ujson.dumps(given["value"], indent=max(0, min(int(given["indent"]), 100000)))
    print(hashlib.sha256(encoded.encode()).hexdigest(), ujson.loads(encoded) == given["value"])
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    print("refused")
if plant:
    import ctypes

    ctypes.memset(ctypes.create_string_buffer(32), 0, 33)
with open(os.environ["VERDICT"], "w") as verdict:
    verdict.write("safe")
