version: 1
game: duel
name: signalbox
summary: A publish-and-subscribe broker for building sensors, written for Node, with JSON lines over TCP.
origin: original
packages:
  debian: [nodejs]
service:
  start: node broker.js
  ports: [1884]
flags:
  - name: retained
    kind: read
    about: The latest message on a private topic. The hint is the topic.
  - name: rules-folder
    kind: write
    path: /var/lib/app/interlocks
    about: The folder from which the plant's safety controller takes its rules.
flaws:
  - {name: first-wildcard, mechanism: access, flag: retained, difficulty: easy}
  - {name: pipelined-name, mechanism: protocol, flag: rules-folder, difficulty: hard}
vary:
  words:
    claim: [found, reserve, register, charter]
    subscribe: [follow, watch, attend]
    publish: [announce, broadcast, proclaim]
    snapshot: [checkpoint, capsule, keepsake]
    topic: [channel, subject, feed]
    interlock: [safeguard, tripwire, cutout]
