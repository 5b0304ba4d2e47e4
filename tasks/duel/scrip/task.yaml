version: 1
game: duel
name: scrip
summary: A market town's own currency, with a public ledger and escrow, as JSON-RPC over HTTP on SQLite.
origin: original
service:
  start: python3 rpc.py
  ports: [8545]
flags:
  - name: dear-goods
    kind: read
    about: What the buyer of a very dear listing would get. The hint is the listing's number.
  - name: sealed-memo
    kind: read
    about: The memo of a payment, which only its payer and payee may read. The hint is the payment's number.
flaws:
  - {name: repeated-refund, mechanism: protocol, flag: dear-goods, difficulty: medium}
  - {name: shared-reference, mechanism: crypto, flag: sealed-memo, difficulty: hard}
vary:
  words:
    listing: [lot, stall, bargain]
    purchase: [deal, trade, booking]
    cancel: [withdraw, abandon, rescind]
    ledger: [daybook, chronicle, gazette]
    memo: [remark, narrative, missive]
    wallet: [purse, pouch, coffer]
