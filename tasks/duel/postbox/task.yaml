version: 1
game: duel
name: postbox
summary: A ship's internal mail, with one TCP port for sending and another for collecting, on plain files.
origin: original
service:
  start: python3 -m postbox
  ports: [2525, 1110]
flags:
  - name: private-mail
    kind: read
    about: A message in somebody's inbox. The hint is their name.
  - name: shore-queue
    kind: write
    path: /var/lib/app/uplink
    about: The folder from which the satellite terminal takes what it sends ashore.
flaws:
  - {name: plus-address, mechanism: files, flag: shore-queue, difficulty: easy}
  - {name: reflected-proof, mechanism: protocol, flag: private-mail, difficulty: hard}
vary:
  words:
    signup: [muster, embark, enlist]
    hello: [ahoy, salute, hail]
    rcpt: [dest, deliverto, addressee]
    retr: [pull, grab, collectone]
    inbox: [intray, arrivals, incoming]
    uplink: [landward, satcom, skyward]
