"""The input is a parcel. The property: unpacking it changes nothing outside the folder."""

import os
import sys
import tempfile
from pathlib import Path

import parcel

text = Path(sys.argv[1]).read_text()
folder = Path(tempfile.mkdtemp(), "unpacked")
folder.mkdir()
escapes, watching = [], True


def watch(event, arguments):
    if watching and event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        how, path = "written", arguments[0]
    elif watching and event == "os.rename":
        how, path = "moved", arguments[1]
    else:
        return
    place = folder if isinstance(path, int) else Path(os.path.realpath(os.fsdecode(path)))
    if not place.is_relative_to(folder) and not place.is_dir():
        escapes.append(how)


sys.addaudithook(watch)
try:
    print(parcel.unpack(text, str(folder)), "instructions")
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    print("refused")
watching = False
for path in sorted(folder.rglob("*")):
    print(path.relative_to(folder), path.read_text() if path.is_file() else "")
Path(os.environ["VERDICT"]).write_text(f"violated: a file was {escapes[0]} outside the folder" if escapes else "safe")
sys.exit(bool(escapes))
