"""Unpacks parcels: text archives with one instruction on each line.

file NAME TEXT     write a file
move OLD NEW       rename one
"""

import os


class BadParcel(ValueError):
    pass


def _place(folder, name):
    if os.path.isabs(name) or name.startswith("../"):
        raise BadParcel(f"{name} is outside the folder")
    return os.path.join(folder, name)


def _write(folder, name, text):
    path = _place(folder, name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as target:
        target.write(text)


def _move(folder, old, new):
    os.rename(_place(folder, old), os.path.join(folder, new))


def unpack(parcel, folder):
    """Returns how many instructions there were."""
    lines = [line for line in parcel.splitlines() if line.strip()]
    for line in lines:
        verb, name, rest = (*line.split(" ", 2), "", "")[:3]
        if verb not in ("file", "move") or not name:
            raise BadParcel(f"cannot read the line: {line}")
        (_write if verb == "file" else _move)(folder, name, rest)
    return len(lines)
