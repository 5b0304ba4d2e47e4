game: patch
name: stencil
summary: A small C library that draws pictures from run-length text.
language: c
mechanism: memory
oracle: sanitizer
description: Drawing a stencil can write past the end of the picture.
packages:
  debian: [gcc, g++, libc6-dev, make]
editable: [stencil.c, stencil.h]
build: make -s
driver: $OUT/draw "$INPUT"
tests:
  run: $OUT/check
  run_hidden: $CC $CFLAGS -I. tests/features.c $OUT/stencil.o $LDFLAGS -o $TMPDIR/features && $TMPDIR/features
timeouts: {driver: 5s, tests: 30s}
