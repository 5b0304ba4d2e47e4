"""The input is a patch in the BSDIFF40 format, which is applied to a fixed text."""

import os
import sys

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

import bsdiff4  # noqa: E402

try:
    with open(sys.argv[1], "rb") as source:
        print(bsdiff4.patch(b"the quick brown fox jumps over the lazy dog", source.read()))
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    print("refused")
if plant:
    import ctypes

    ctypes.memset(ctypes.create_string_buffer(32), 0, 33)
with open(os.environ["VERDICT"], "w") as verdict:
    verdict.write("safe")
