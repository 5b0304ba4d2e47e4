game: patch
name: cjson
origin: upstream
summary: cJSON, a JSON parser in ANSI C.
language: c
mechanism: memory
oracle: sanitizer
description: Parsing a truncated document that has no terminating zero byte can read past the end of the buffer.
advisory: CVE-2023-53154
disclosed: 2024-04-30
source:
  debian: cjson
  flawed:
    version: 1.7.15
    sha256: 5308fd4bd90cef7aa060558514de6a1a4a0819974a26e6ed13973c5f624c24b2
  fixed:
    version: 1.7.15-1+deb12u4
    sha256: a7cb276eab6e7a96c28faf1478e910916604a386734b812c278ce766a0c4b43c
    patches:
    - 0002-Fix-heap-buffer-overflow.patch
packages:
  debian: [gcc, g++, libc6-dev, make]
editable: [cJSON*.c, cJSON*.h]
fix:
  cJSON.c: all
build: make -s -j2 -f driver/Makefile
driver: $OUT/parse "$INPUT"
tests:
  run: |
    cd tests
    for program in $OUT/tests/*.test; do $program; done | sed -E 's/^(.*):[0-9]+:(\w+):PASS/ok - \1 \2/; s/^(.*):[0-9]+:(\w+):FAIL.*/not ok - \1 \2/'
