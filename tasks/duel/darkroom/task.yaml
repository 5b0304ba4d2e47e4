version: 1
game: duel
name: darkroom
summary: A photographer's proofing site on aiohttp, which keeps shoots in plain files.
origin: upstream
packages:
  pypi: [aiohttp==3.9.1, aiosignal==1.3.1, attrs==23.2.0, frozenlist==1.4.1, idna==3.7, multidict==6.0.5, yarl==1.9.4]
service:
  start: python3 app.py
  ports: [8088]
  vendor: [/usr/local/lib/python3.11/dist-packages/aiohttp]
flags:
  - name: terms
    kind: read
    about: The private contract of a shoot. The hint is the shoot's id.
  - name: print-queue
    kind: write
    path: /var/lib/app/lab
    about: The folder from which the print lab takes its orders.
flaws:
  # Fixed in aiohttp 3.9.2.
  - {name: static-climb, mechanism: files, flag: terms, difficulty: easy, advisory: CVE-2024-23334}
  - {name: archive-link, mechanism: files, flag: print-queue, difficulty: medium}
vary:
  words:
    shoot: [sitting, commission, booking]
    contract: [deal, covenant, bargain]
    showcase: [vitrine, display, lightbox]
    negative: [master, plate, capture]
    lab: [printshop, minilab, finisher]
