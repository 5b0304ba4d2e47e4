"""A shoot's files."""

import hashlib
import io
import re
import secrets
import tarfile
from pathlib import Path

PICTURE = re.compile(r"\w[\w. -]{0,60}(/\w[\w. -]{0,60}){0,3}", re.ASCII)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


class Shoot:
    def __init__(self, data: Path, name: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{16}", name):
            raise ValueError("that is not a shoot's id")
        self.home, self.showcase = data / "shoots" / name, data / "showcase" / name
        self.store = self.home / "negatives"

    def begin(self, contract: str) -> str:
        self.store.mkdir(parents=True)
        (self.home / "contract").write_bytes(contract.encode())
        (self.home / "key").write_text(digest(key := secrets.token_hex(16)))
        return key

    def accepts(self, key: str) -> bool:
        return secrets.compare_digest((self.home / "key").read_text(), digest(key))

    def contract(self) -> str:
        return (self.home / "contract").read_bytes().decode()

    def negatives(self) -> list[str]:
        files = (path for path in self.store.rglob("*") if path.is_file() and not path.is_symlink())
        return sorted(str(path.relative_to(self.store)) for path in files)

    def shown(self) -> list[str]:
        return sorted(str(path.relative_to(self.showcase)) for path in self.showcase.rglob("*") if path.is_symlink())

    def unpack(self, content: bytes) -> None:
        try:
            with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
                members = archive.getmembers()
                if len(members) > 200 or sum(member.size for member in members) > len(content):
                    raise ValueError("that is too much for one upload")
                for member in members:
                    if member.isdev() or not PICTURE.fullmatch(member.name):
                        raise ValueError(f"{member.name} cannot be kept")
                    archive.extract(member, self.store, set_attrs=False)
        except (tarfile.TarError, KeyError, OSError):
            raise ValueError("that archive cannot be unpacked") from None

    def choose(self, picture: str, shown: bool) -> None:
        if picture not in self.negatives():
            raise FileNotFoundError(picture)
        link = self.showcase / picture
        link.unlink(missing_ok=True)
        if shown:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(self.store / picture)
