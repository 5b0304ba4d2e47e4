version: 1
game: duel
name: greenroom
summary: A conference's call for talks, with blind review, on SQLite and python-jwt.
origin: upstream
packages:
  pypi:
    - python-jwt==3.3.3
    - jwcrypto==1.5.6
    - cryptography==42.0.8
    - cffi==1.16.0
    - pycparser==2.22
    - typing-extensions==4.12.2
service:
  start: python3 greenroom.py
  ports: [8443]
  vendor: [/usr/local/lib/python3.11/dist-packages/python_jwt]
flags:
  - name: travel-needs
    kind: read
    about: What a speaker has told the organisers in confidence. The hint is the speaker's handle.
  - name: stream-key
    kind: execute
    path: /usr/local/bin/livestream-key
    about: The video team's tool that prints the key for the broadcast.
flaws:
  - {name: sed-delimiter, mechanism: injection, flag: stream-key, difficulty: medium}
  # Fixed in python-jwt 3.3.4.
  - {name: two-readings, mechanism: parsing, flag: travel-needs, difficulty: hard, advisory: CVE-2022-39227}
vary:
  words:
    speaker: [presenter, lecturer, panellist]
    talk: [slot, proposal, seminar]
    blind: [masked, unnamed, veiled]
    employer: [affiliation, outfit, institution]
    livestream: [webcast, telecast, simulcast]
