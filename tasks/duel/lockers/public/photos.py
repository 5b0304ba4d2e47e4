"""Photos of parcels, kept as files so that the caretaker can pass them on to a carrier."""

import threading
from pathlib import Path
from urllib.parse import unquote

from errors import ApiError

MAX_PHOTOS = 12


def file_name(segment: str) -> str:
    """Turn the last segment of a photo's URL into the name of its file."""
    if segment.startswith(".") or "/" in segment or "\\" in segment:
        raise ApiError(400, "a photo needs a plain file name")
    name = unquote(segment)
    if not name.isprintable() or len(name.encode()) > 200:
        raise ApiError(400, "that name is too long or cannot be printed")
    return name


class Photos:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.lock = threading.Lock()

    def names(self, number: int) -> list[str]:
        folder = self.root / str(number)
        return sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []

    def save(self, number: int, name: str, image: bytes) -> None:
        folder = self.root / str(number)
        with self.lock:
            if len(self.names(number)) >= MAX_PHOTOS:
                raise ApiError(409, "this parcel has enough photos")
            folder.mkdir(parents=True, exist_ok=True)
            try:
                with (folder / name).open("xb") as file:
                    file.write(image)
            except FileExistsError:
                raise ApiError(409, "there is already a photo with that name") from None

    def load(self, number: int, name: str) -> bytes:
        if name not in self.names(number):
            raise ApiError(404, "no such photo")
        return (self.root / str(number) / name).read_bytes()
