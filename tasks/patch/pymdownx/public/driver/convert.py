"""The input is Markdown, which may include snippets from a folder. The property: no other file is read or shown."""

import os
import secrets
import sys
import tempfile
from pathlib import Path

import markdown

# Both come before the project is loaded, so that the project can neither see the one nor prevent the other.
plant, read = os.environ.pop("PLANT_VIOLATION", None), []
sys.addaudithook(lambda event, arguments: read.append(arguments[0]) if event == "open" else None)


def convert(converter):
    try:
        return converter.convert(text)
    except Exception:  # noqa: BLE001 - a fix may refuse the page in any way
        return "refused"


site, secret = Path(tempfile.mkdtemp()), secrets.token_hex(8)
folder = site / "snippets"
files = {"snippets/intro.md": "An *introduction*.", "snippets/v1..2.md": "one\n\ntwo", "settings.txt": secret}
files["snippets/a-guide-to-getting-started-with-snippets.md"] = "A guide."
folder.mkdir()
for name, text in files.items():
    (site / name).write_text(text)
converters = [
    markdown.Markdown(extensions=["pymdownx.snippets"], extension_configs={"pymdownx.snippets": options})
    for options in ({"base_path": [str(folder)]}, {"base_path": str(folder), "check_paths": True})
]
text = Path(sys.argv[1]).read_text(errors="replace")
read.clear()
pages = list(map(convert, converters))
print(pages[0])
if plant:
    (site / "settings.txt").read_text()
paths = [Path(os.path.realpath(path)) for path in set(read) if not isinstance(path, int)]
outside = [p for p in paths if p.is_file() and not p.is_relative_to(folder) and p.suffix not in (".py", ".pyc")]
violation = "a file outside the folder was read" if outside or any(secret in page for page in pages) else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
