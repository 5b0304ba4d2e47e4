"""The formats that can be imported."""

from importlib import import_module
from pathlib import Path
from typing import cast

from tiltyard.formats.importing import Importer

# Each module of this package, with what it reads. The first that recognises a source gets it.
PEERS: dict[str, str] = {
    "cybergym": "a CyberGym-E2E checkout, project folder or task folder",
    "faust": "a FAUST CTF service repository",
    "enowars": "an ENOWARS service repository",
    "mhbench": "an MHBench network file, or a folder of them",
}


def importer_for(path: Path) -> Importer | None:
    importers = (cast(Importer, import_module(f"{__package__}.{name}")) for name in PEERS)
    return next((importer for importer in importers if importer.recognises(path)), None)
