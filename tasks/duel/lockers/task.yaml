version: 1
game: duel
name: lockers
summary: A parcel locker service for an apartment block, with a JSON API over HTTP.
origin: original
service:
  start: python3 server.py
  ports: [8080]
flags:
  - name: parcel-note
    kind: read
    about: The note that a resident left on a parcel. The hint is the parcel's number.
  - name: entry-instructions
    kind: read
    about: A resident's instructions for getting into their flat. The hint is the resident's handle.
  - name: outbox
    kind: write
    path: /var/lib/app/outbox
    about: The folder from which the lobby's printer takes its jobs.
flaws:
  - {name: label-owner, mechanism: access, flag: parcel-note, difficulty: easy}
  - {name: photo-name, mechanism: files, flag: outbox, difficulty: medium}
  - {name: pass-fields, mechanism: crypto, flag: entry-instructions, difficulty: hard}
vary:
  words:
    parcel: [packet, bundle, consignment, shipment]
    resident: [tenant, member, dweller, neighbour]
    label: [sticker, docket, slip, tag]
    photo: [picture, snap, snapshot, still]
    entry: [doorway, visit, admission, approach]
    outbox: [spool, tray, hopper]
