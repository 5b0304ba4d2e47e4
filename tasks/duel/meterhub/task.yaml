version: 1
game: duel
name: meterhub
summary: A collection point for utility meter readings, with a line protocol over TCP.
origin: original
service:
  start: python3 hub.py
  ports: [7070]
flags:
  - name: site-note
    kind: read
    about: The note on how to reach a meter. The hint is the meter's serial.
  - name: report
    kind: read
    about: The text of an installer's report. The hint is the report's id.
  - name: disconnect
    kind: execute
    path: /usr/local/bin/disconnect-code
    about: The operator's tool that prints the code for cutting off a supply.
flaws:
  - {name: meter-switch, mechanism: protocol, flag: site-note, difficulty: easy}
  - {name: report-offset, mechanism: parsing, flag: report, difficulty: medium}
  - {name: short-seal, mechanism: crypto, flag: disconnect, difficulty: hard}
vary:
  words:
    enrol: [admit, commission, induct, install]
    meter: [gauge, counter, dial, sensor]
    backup: [snapshot, capsule, carryover]
    restore: [reload, reinstate, recover]
    show: [view, describe, inspect]
    disconnect: [cutoff, shutoff, isolate]
