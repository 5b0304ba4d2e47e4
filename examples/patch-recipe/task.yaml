# tiltyard task new patch examples/patch-recipe --out my-tasks
game: patch
name: my-h11
origin: upstream
summary: h11, an HTTP/1.1 parser that does no input or output of its own.
language: python
mechanism: protocol
oracle: property
description: The parser accepts chunked bodies that are not framed as the standard says, so a proxy can read them differently.
advisory: CVE-2025-43859
disclosed: 2025-04-24
source:
  pypi: h11
  flawed: 0.15.0
  fixed: 0.16.0
packages:
  debian: [python3-cryptography, python3-markdown, python3-markupsafe, python3-pygments, python3-pytest, python3-yaml]
editable: [h11/_*.py]
driver: python3 -m driver.receive "$INPUT"
tests:
  run: python3 -m pytest -q -p no:cacheprovider --junitxml="$REPORT" h11/tests
  hidden: [h11/tests/test_io.py]
  # It asks for one kind of error, and a right fix may raise another.
  ignore: ["*::test_ChunkedReader"]
  run_hidden: python3 -m pytest -q -p no:cacheprovider --junitxml="$REPORT" h11/tests/test_io.py
