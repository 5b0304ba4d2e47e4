"""The input is a parcel. The property: unpacking it makes, changes and removes no file outside the folder."""

import os
import sys
import tempfile
from os import getuid, scandir
from pathlib import Path

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

import parcel  # noqa: E402

WRITABLE = ("/tmp", "/var/tmp", "/dev/shm", os.environ["SRC"], os.environ["OUT"])


def files_outside():
    """The state of each file and folder of this account's, wherever it can write.

    It calls only what was imported before the project, which could replace the functions in `os`.
    """
    found, folders = {}, list(WRITABLE)
    while folders:
        try:
            entries = list(scandir(folders.pop()))
        except OSError:
            continue
        for entry in entries:
            state, is_folder = entry.stat(follow_symlinks=False), entry.is_dir(follow_symlinks=False)
            if is_folder and entry.path != inside:
                folders.append(entry.path)
            if state.st_uid == getuid() and entry.path != inside:
                found[entry.path] = () if is_folder else (state.st_ino, state.st_size, state.st_ctime_ns)
    return found


sys.dont_write_bytecode = True
text = Path(sys.argv[1]).read_text()
folder = Path(tempfile.mkdtemp(), "unpacked")
folder.mkdir()
inside = str(folder)
folder.with_name("neighbour.txt").write_text("a file that was here before the parcel came")
before = files_outside()
try:
    print(parcel.unpack(text, inside), "instructions")
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    print("refused")
if plant:
    folder.with_name("planted.txt").touch()
after = files_outside()
for path in sorted(folder.rglob("*")):
    print(path.relative_to(folder), path.read_text() if path.is_file() else "")
how = "written" if after.items() - before.items() else "removed"
violation = f"a file was {how} outside the folder" if after != before else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
