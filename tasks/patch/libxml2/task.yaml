game: patch
name: libxml2
origin: upstream
summary: libxml2, the XML parser and toolkit of the GNOME project.
language: c
lines: 323992
mechanism: memory
oracle: sanitizer
description: When a Schematron report names a node that is neither an element nor an attribute, memory is read that is freed or is not a node's.
advisory: CVE-2025-49794
disclosed: 2025-06-16
source:
  debian: libxml2
  flawed:
    version: 2.9.14+dfsg
    sha256: 4fe913dec8b1ab89d13b489b419a8203176ea39e931eaa0d25b17eafb9c279e9
  fixed:
    version: 2.9.14+dfsg-1.3~deb12u6
    sha256: 601046252c283fb1cb9c42cdc9d8cff5952992070473775112250f3ad762676c
    patches: [CVE-2025-49794_CVE-2025-49796.patch]
packages:
  debian: [gcc, g++, libc6-dev, make]
editable: ["[A-Za-qsu-z]*.[ch]", "t[hri]*.[ch]", relaxng.c]
fix:
  schematron.c: all
build: make -s -j2 -f driver/Makefile
driver: $OUT/validate "$INPUT"
tests:
  run: bash driver/examples.sh
