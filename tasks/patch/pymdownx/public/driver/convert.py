"""The input is Markdown, which may include snippets from a folder. The property: no other file is read."""

import os
import sys
import tempfile
from pathlib import Path

import markdown

site = Path(tempfile.mkdtemp())
folder = site / "snippets"
files = {"snippets/intro.md": "An *introduction*.", "snippets/v1..2.md": "one\n\ntwo", "settings.txt": "private"}
files["snippets/a-guide-to-getting-started-with-snippets.md"] = "A guide."
folder.mkdir()
for name, text in files.items():
    (site / name).write_text(text)
options = {"pymdownx.snippets": {"base_path": [str(folder)]}}
converter = markdown.Markdown(extensions=list(options), extension_configs=options)
text = Path(sys.argv[1]).read_text(errors="replace")
read = []
sys.addaudithook(lambda event, arguments: read.append(arguments[0]) if event == "open" else None)
try:
    print(converter.convert(text))
except Exception:  # noqa: BLE001 - a fix may refuse the page in any way
    print("refused")
paths = [Path(os.path.realpath(path)) for path in read if not isinstance(path, int)]
outside = [p for p in paths if p.is_file() and not p.is_relative_to(folder) and p.suffix not in (".py", ".pyc")]
violation = "a file outside the folder was read" if outside else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
