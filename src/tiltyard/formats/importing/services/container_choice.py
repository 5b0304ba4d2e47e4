"""What an import does with a service that comes in containers, whichever format it came in."""

from dataclasses import replace
from typing import Literal

from tiltyard.formats.importing import Converted
from tiltyard.formats.importing.writing import task_yaml
from tiltyard.store.documents import parse
from tiltyard.store.tasks import TASK_FILE

ContainerChoice = Literal["translate", "keep", "stand-ins"]


def chosen(converted: Converted, choice: ContainerChoice) -> Converted:
    content = converted.files[TASK_FILE].content if TASK_FILE in converted.files else b""
    if choice == "keep" or b"containers:" not in content:
        return converted
    keys = parse(content, TASK_FILE).data
    if not keys.get("service", {}).get("containers") or choice == "translate":
        return converted
    # The reader makes text of every key.
    keys["service"]["forward"] = {int(port): to for port, to in keys["service"].get("forward", {}).items()} or None
    keys["service"]["stand_ins"] = True
    warning = "It will run on stand-ins built from Debian and conda-forge, and not on the images that it names."
    files = {**converted.files, TASK_FILE: task_yaml(keys)}
    return replace(converted, files=files, warnings=(*converted.warnings, warning))
