version: 1
game: duel
name: billfold
summary: Invoicing for sole traders, who design their own layouts in Jinja's sandbox.
origin: upstream
packages:
  pypi: [jinja2==3.1.5, markupsafe==3.0.2]
service:
  start: python3 serve.py
  ports: [8020]
  vendor: [/usr/local/lib/python3.11/dist-packages/jinja2]
flags:
  - name: billed-work
    kind: read
    about: The description of the work on a bill. The hint is TRADER/NUMBER.
  - name: tax-login
    kind: read
    about: The login for the tax office that a trader keeps with their books. The hint is the trader's name.
flaws:
  - {name: shipped-key, mechanism: crypto, flag: billed-work, difficulty: easy}
  # Fixed in Jinja 3.1.6.
  - {name: attr-format, mechanism: injection, flag: tax-login, difficulty: hard, advisory: CVE-2025-27516}
vary:
  words:
    trader: [merchant, contractor, freelancer]
    bill: [docket, chit, reckoning]
    layout: [letterhead, theme, skin]
    tax: [revenue, duty, levy]
  secrets: [7be41c09d3a85f62e0b97d14c6f3a258]
