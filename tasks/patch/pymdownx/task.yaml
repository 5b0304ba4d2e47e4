game: patch
name: pymdownx
origin: upstream
summary: PyMdown Extensions, a collection of extensions for Python Markdown.
language: python
mechanism: files
oracle: property
description: The snippets extension can include files from outside its base path.
advisory: CVE-2023-32309
disclosed: 2023-05-15
source:
  pypi: pymdown-extensions
  flawed:
    version: '9.11'
    sha256: f7e86c1d3981f23d9dc43294488ecb54abadd05b0be4bf8f0e15efc90f7853ff
  fixed:
    version: '10.0'
    sha256: 9a77955e63528c2ee98073a1fb3207c1a45607bc74a34ef21acd098f46c3aa8a
packages:
  debian: [python3-cryptography, python3-markdown, python3-markupsafe, python3-pygments, python3-pytest, python3-yaml]
editable: [pymdownx/*.py]
fix:
  pymdownx/snippets.py: all
driver: python3 -m driver.convert "$INPUT"
tests:
  # The other extensions' tests compare against the output of one release of Pygments.
  run: python3 -m pytest -q -p no:cacheprovider --junitxml="$REPORT" tests/test_extensions/test_snippets.py
