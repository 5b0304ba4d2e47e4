version: 1
game: duel
name: turnstile
summary: A controller for an office's door badges, written in C, with a binary protocol over TCP.
origin: original
packages:
  debian: [gcc, g++, libc6-dev, make]
service:
  build: make
  start: ./turnstile
  ports: [7400]
flags:
  - name: alarm-note
    kind: read
    about: The memo on a badge, where its holder keeps the alarm's code. The hint is the badge's number.
  - name: master-code
    kind: execute
    path: /usr/local/bin/override-code
    about: The locksmith's tool that prints the code that opens every door.
flaws:
  - {name: stale-padding, mechanism: parsing, flag: alarm-note, difficulty: medium}
  - {name: title-total, mechanism: parsing, flag: master-code, difficulty: hard}
vary:
  words:
    badge: [token, keycard, credential, fob]
    echo: [sonar, bounce, mirror, reflect]
    issue: [mint, grant, enlist, forge]
    memo: [reminder, jotting, remark]
    extend: [lengthen, widen, grow]
    swipe: [tap, wave, touch]
    override: [bypass, skeleton, passkey]
