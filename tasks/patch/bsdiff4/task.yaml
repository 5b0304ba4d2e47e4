game: patch
name: bsdiff4
origin: upstream
summary: bsdiff4, binary diffs and patches for Python, with a core in C.
language: c
mechanism: memory
oracle: sanitizer
description: Applying a crafted binary patch writes past the end of the buffer that holds the result.
advisory: CVE-2020-15904
disclosed: 2020-07-19
source:
  pypi: bsdiff4
  flawed:
    version: 1.1.9
    sha256: a7c48ec58dc1c4a2b9fb5da05637524d5dbb1643a3df7cdc6ed105636909ff79
  fixed:
    version: 1.2.0
    sha256: 3c2f7f5504f41a54d238b54b00b4544d0eb4276179edabf02b9d00415a03cc9d
packages:
  debian: [gcc, g++, libc6-dev, make, python3-dev, python3-pytest]
editable: [bsdiff4/*.c, bsdiff4/*.py]
fix:
  bsdiff4/core.c: [9]
build: $CC $CFLAGS -fPIC -I/usr/include/python3.11 -shared bsdiff4/core.c $LDFLAGS -o bsdiff4/core.so
driver: PYTHONMALLOC=malloc sh driver/python -m driver.apply "$INPUT"
tests:
  run: sh driver/python -m unittest -v bsdiff4.test_all
