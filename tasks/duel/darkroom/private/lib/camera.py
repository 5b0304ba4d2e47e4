"""The camera's app."""

import io
import tarfile

from checkkit import Http, field


def pack(pictures: dict[str, bytes], first: tuple[tarfile.TarInfo, ...] = ()) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for entry in first:
            archive.addfile(entry)
        for name, content in pictures.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


class Camera(Http):
    def begin(self, contract: str) -> dict[str, str]:
        made = self.send("POST", "/shoots", {"contract": contract}).json()
        self.headers["X-Key"] = field(made, "key")
        return {"id": field(made, "id"), "key": made["key"]}

    def describe(self, shoot: dict[str, str]) -> object:
        self.headers["X-Key"] = shoot["key"]
        return self.send("GET", f"/shoots/{shoot['id']}").json()
