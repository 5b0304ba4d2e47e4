"""The names of container images, read as Docker reads them."""

import re
from dataclasses import dataclass

from tiltyard.core.errors import BadInput

_HUB = "docker.io"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_NAME = re.compile(
    r"(?:(?P<registry>(?:localhost|[A-Za-z0-9][A-Za-z0-9-]*(?:\.[A-Za-z0-9-]+)+|[A-Za-z0-9][A-Za-z0-9-]*(?=:))(?::\d+)?)/)?"
    rf"(?P<path>{_PART}(?:/{_PART})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?(?:@(?P<digest>sha256:[0-9a-f]{{64}}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class ImageName:
    registry: str
    path: str
    tag: str = "latest"
    digest: str = ""

    @property
    def host(self) -> str:
        return self.registry.partition(":")[0]

    def __str__(self) -> str:
        """One spelling for all that mean the same. A digest decides alone."""
        return f"{self.registry}/{self.path}" + (f"@{self.digest}" if self.digest else f":{self.tag}")


def parse(reference: str) -> ImageName:
    if len(reference) > 500 or not (found := _NAME.fullmatch(reference)):
        raise BadInput(f'"{reference[:200]}" is not the name of a Docker image, such as registry.example/team/app:1.2.')
    registry = (found["registry"] or _HUB).lower().replace(f"index.{_HUB}", _HUB)
    path = f"library/{found['path']}" if registry == _HUB and "/" not in found["path"] else found["path"]
    return ImageName(registry, path, found["tag"] or "latest", found["digest"] or "")
