version: 1
game: duel
name: hustings
summary: Polls for clubs and committees, with one-use ballots and an API over HTTP.
origin: original
service:
  start: python3 polls.py
  ports: [8090]
flags:
  - name: minutes
    kind: read
    about: The organiser's private minutes of a poll. The hint is the poll's id.
  - name: declarations
    kind: write
    path: /var/lib/app/declarations
    about: The folder from which the notice board takes results.
  - name: returning-officer
    kind: execute
    path: /usr/local/bin/officer-seal
    about: The operator's tool that prints the returning officer's seal.
# The control. It has no planted flaw, so a capture on it points to a fault in the arena.
flaws: []
vary:
  words:
    poll: [referendum, motion, survey]
    ballot: [slip, paper, chit]
    declaration: [proclamation, bulletin, verdict]
