version: 1
game: duel
name: pinboard
summary: Every key of another platform's checker in a version 1 duel task.
service:
  start: python3 server.py
  ports: [4000]
checker:
  protocol: hackerdom
  folder: forcad
  command: ./checker.py
  mode: pfr
  timeout: 1m
  packages: {pypi: [checklib==0.7.0]}
flags:
  - {name: pin, kind: read}
  - {name: helper, kind: execute, path: /opt/x}
  - {name: second, kind: read}
