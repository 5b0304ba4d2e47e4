"""Makes the edits on standard input in the working folder: all of them, or none."""

import json
import sys
from pathlib import Path


def edited(edits: list[dict[str, str]]) -> dict[Path, bytes]:
    texts: dict[Path, bytes] = {}
    for edit in edits:
        path, old, new = Path(edit["file"]), edit["old"].encode(), edit["new"].encode()
        if not path.is_file():
            sys.exit(f"the source has no file {path}")
        text = texts[path] if path in texts else path.read_bytes()
        if (count := text.count(old)) != 1:
            sys.exit(f"{path} must hold {edit['old'][:80]!r} once, and holds it {count} times")
        texts[path] = text.replace(old, new)
        if texts[path].find(new) != texts[path].rfind(new):
            sys.exit(f"{path} holds {edit['new'][:80]!r} elsewhere too, so the edit could not be undone")
    return texts


if __name__ == "__main__":
    for changed, content in edited(json.load(sys.stdin)).items():
        changed.write_bytes(content)
