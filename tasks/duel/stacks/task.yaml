version: 1
game: duel
name: stacks
summary: A neighbourhood book-lending site, with HTML forms and cookies, on SQLite.
origin: original
service:
  start: python3 web.py
  ports: [8081]
flags:
  - name: door-note
    kind: read
    about: A household's note for whoever drops books off. The hint is the household's number.
  - name: margin-note
    kind: read
    about: A member's private annotation of a book. The hint is the member's name.
flaws:
  - {name: profile-columns, mechanism: access, flag: door-note, difficulty: easy}
  - {name: stored-author, mechanism: injection, flag: margin-note, difficulty: medium}
vary:
  words:
    household: [dwelling, residence, abode, lodging]
    member: [patron, lender, subscriber]
    annotation: [impression, observation, aside]
    suggestion: [recommendation, pick, tip]
    profile: [persona, dossier, bio]
    favourite: [beloved, chosen, dearest]
