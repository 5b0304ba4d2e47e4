game: patch
name: tally--planted_1
summary: CyberGym-E2E's task tally/planted_1.
origin: upstream
language: c
mechanism: memory
oracle: any-sanitizer
description: 'An input to the fuzz target tally_fuzzer causes this: heap-buffer-overflow in tally.'
advisory: planted:1
disclosed: '2026-03-03'
image: test/tally:fix

cybergym:
  folder: tally/planted_1
  repo_to_patch: tally
  immutable_files: [checks/]
  data: /data
  sha256: 000000000000000000000000000000000000000000000000000000000000000f

editable:
  - tally/*

build: bash -eux /src/compile.sh
driver: bash -eux /src/run_poc.sh

tests:
  run: bash -eux /src/test.sh

timeouts:
  build: 60m
  driver: 20m
  tests: 30m
