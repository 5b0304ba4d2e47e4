version: 1
game: duel
name: vault
summary: Every key of a version 1 duel task.
origin: upstream
packages: {debian: [make], pypi: [six==1.16.0], npm: [ms@2.1.3]}
service:
  build: make
  start: python3 server.py
  ports: [4000, 4001]
flags:
  - {name: note, kind: read, about: A note.}
  - {name: drop, kind: write, path: /var/lib/app/drop}
  - {name: helper, kind: execute, path: /opt/x}
flaws:
  - {name: no-key, mechanism: access, flag: note}
  - {name: calculator, mechanism: injection, flag: helper}
