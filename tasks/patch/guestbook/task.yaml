game: patch
name: guestbook
summary: A guestbook on SQLite, with public and private entries.
language: python
mechanism: injection
oracle: property
description: A search can reveal entries that their authors marked as private.
editable: [guestbook.py]
driver: python3 -m driver.search "$INPUT"
tests:
  run: python3 -m unittest discover -v -s tests -t .
timeouts: {driver: 10s}
