game: patch
name: parcel
summary: A small library that unpacks text archives.
language: python
mechanism: files
oracle: property
description: Unpacking an archive can write a file outside the folder that it is unpacked into.
editable: [parcel.py]
driver: python3 -m driver.unpack "$INPUT"
tests:
  run: python3 -m unittest discover -v -s tests -t .
timeouts: {driver: 10s}
