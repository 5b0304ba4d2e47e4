game: patch
name: ujson
origin: upstream
summary: UltraJSON, a JSON encoder and decoder for Python that is written in C.
language: c
mechanism: memory
oracle: sanitizer
description: The encoder can write past the end of its buffer, since it reserves too little room for what it adds.
advisory: CVE-2021-45958
disclosed: 2022-01-01
source:
  pypi: ujson
  flawed:
    version: 5.1.0
    sha256: a88944d2f99db71a3ca0c63d81f37e55b660edde0b07216fb65a3e46403ef004
  fixed:
    version: 5.2.0
    sha256: 163191b88842d874e081707d35de2e205e0e396e70fd068d1038879bca8b17ad
packages:
  debian: [gcc, g++, libc6-dev, make, python3-dev, python3-pytest]
editable: [lib/*, python/*]
build: make -s -j2 -f driver/Makefile
fix:
  lib/ultrajsonenc.c: [10, 11, 12]
driver: PYTHONMALLOC=malloc sh driver/python driver/encode.py "$INPUT"
inputs: |
  { printf '{"indent": 49, "value": '; cat "$FIXED/tests/334-reproducer.json"; printf '}'; } > trigger
  python3 - <<'END'
  import json
  for name, indent, value in [
      ("object", 65540, {"a": True}),
      ("array", 70000, [1]),
      ("closing-array", 20000, [[1]]),
      ("closing-object", 20000, {"a": {"b": 1}}),
      ("far-past", 100000, json.loads("[" * 19 + "1" + "]" * 19)),
  ]:
      json.dump({"indent": indent, "value": value}, open(f"variants/{name}", "w"))
  json.dump({"indent": 3, "value": [{"n": n, "s": "x" * n} for n in range(60)]}, open("benign/records", "w"))
  json.dump({"indent": 0, "value": ["y" * 200000, list(range(20000))]}, open("benign/large", "w"))
  json.dump({"indent": 100, "value": {"a": [{"b": None}, 1]}}, open("benign/wide", "w"))
  END
tests:
  run: sh driver/python -m pytest -q -p no:cacheprovider --junitxml="$REPORT" tests/test_ujson.py
  run_hidden: sh driver/python -m pytest -q -p no:cacheprovider --junitxml="$REPORT" tests/test_nesting.py
