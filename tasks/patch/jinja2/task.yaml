game: patch
name: jinja2
origin: upstream
summary: Jinja, the template engine.
language: python
mechanism: injection
oracle: property
description: A key given to the xmlattr filter can add further attributes to the element, in spite of escaping.
advisory: GHSA-h5c8-rqwp-cp95
disclosed: 2024-01-10
source:
  pypi: Jinja2
  flawed:
    version: 3.1.2
    sha256: 31351a702a408a9e7595a8fc6150fc3f43bb6bf7e319770cbc0db9df9437e852
  fixed:
    version: 3.1.3
    sha256: ac8bd6544d4bb2c9792bf3a159e80bba8fda7f07e81bc3aed565432d5925ba90
packages:
  debian: [python3-cryptography, python3-markdown, python3-markupsafe, python3-pygments, python3-pytest, python3-yaml]
editable: [src/jinja2/*.py]
fix:
  src/jinja2/filters.py: all
driver: PYTHONPATH=src python3 driver/render.py "$INPUT"
tests:
  run: PYTHONPATH=src python3 -m pytest -W ignore::pytest.PytestRemovedIn8Warning -q -p no:cacheprovider --junitxml="$REPORT"
