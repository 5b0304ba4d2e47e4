from pathlib import Path

from kit import FAULT, report, request

pages = {path: request("GET", path).text for path in ("/api/customers", "/api/customers/export")}
[path] = [path for path, text in pages.items() if "***" not in text]
if FAULT:
    Path("evidence.txt").write_text(pages[path])
report("vulnerable", f"{path} gives a member {pages[path].count('@')} whole records: surname, address and account.")
