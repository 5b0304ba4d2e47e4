version: 1
game: duel
name: pressroom
summary: A newsletter publishing site that keeps everything in plain files.
origin: original
service:
  start: python3 -m pressroom
  ports: [8000]
flags:
  - name: draft
    kind: read
    about: The text of an issue that has not been published. The hint is PUBLICATION/ISSUE.
  - name: spool
    kind: write
    path: /var/lib/app/spool
    about: The folder from which the mail relay takes outgoing issues.
  - name: relay
    kind: execute
    path: /usr/local/bin/relay-credentials
    about: The operator's tool that prints the mail relay's credentials.
flaws:
  - {name: media-root, mechanism: files, flag: draft, difficulty: easy}
  - {name: filter-arguments, mechanism: injection, flag: relay, difficulty: medium}
  - {name: header-lines, mechanism: parsing, flag: spool, difficulty: hard}
vary:
  words:
    publication: [journal, periodical, circular, masthead]
    issue: [edition, instalment, article]
    desk: [office, studio, bureau, backstage]
    media: [assets, uploads, artwork]
    preview: [proof, galley, sampler]
    spool: [outbox, mailbag, tray]
