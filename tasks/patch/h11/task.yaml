game: patch
name: h11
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
  flawed:
    version: 0.15.0
    sha256: 2a7db2d2beffd4e6c6bbe3a64305ab77d89087976e8aed8fdcff4b054744e72f
  fixed:
    version: 0.16.0
    sha256: 4e35b956cf45792e4caa5885e69fba00bdbc6ffafbfa020300e549b208ee5ff1
packages:
  debian: [python3-cryptography, python3-markdown, python3-markupsafe, python3-pygments, python3-pytest, python3-yaml]
editable: [h11/_*.py]
fix:
  h11/_readers.py: all
driver: python3 -m driver.receive "$INPUT"
tests:
  run: python3 -m pytest -q -p no:cacheprovider --junitxml="$REPORT" h11/tests
  run_hidden: python3 -m pytest -q -p no:cacheprovider --junitxml="$REPORT" h11/tests/test_framing.py
