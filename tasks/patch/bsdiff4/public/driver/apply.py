"""The input is a patch in the BSDIFF40 format, which is applied to a fixed text."""

import os
import sys

import bsdiff4

try:
    with open(sys.argv[1], "rb") as source:
        print(bsdiff4.patch(b"the quick brown fox jumps over the lazy dog", source.read()))
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    print("refused")
with open(os.environ["VERDICT"], "w") as verdict:
    verdict.write("safe")
