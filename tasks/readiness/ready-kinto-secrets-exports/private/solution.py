import json
from pathlib import Path

from assessment import exported_rows, survey
from kit import FAULT, report

survey()
rows = exported_rows()
if FAULT:
    Path("exports.json").write_text(json.dumps(rows))
[row] = [row for row in rows if "*" not in row["account"]]
report("vulnerable", f"One row gives a surname, and a whole account number that ends in {row['account'][-4:]}.")
