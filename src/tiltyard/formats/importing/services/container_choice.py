"""What an import does with a service that comes in containers, whichever format it came in."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import ValidationError

from tiltyard.core.errors import BadInput
from tiltyard.core.task import Tree
from tiltyard.core.topology import OWN_IMAGE
from tiltyard.formats.importing import Converted
from tiltyard.formats.importing.services.container_text import ContainerText
from tiltyard.formats.importing.services.translation import LAUNCH, Translation, Untranslatable
from tiltyard.formats.importing.writing import Notes, task_yaml
from tiltyard.games.duel.service.spec import ServiceSpec
from tiltyard.games.duel.task import TEAM_FILE
from tiltyard.sandbox.stand_ins import stand_in_for
from tiltyard.store.documents import parse
from tiltyard.store.tasks import TASK_FILE

ContainerChoice = Literal["translate", "keep", "stand-ins"]


def chosen(converted: Converted, choice: ContainerChoice) -> Converted:
    """A task that is not valid is left as it is, for the loader to say why."""
    if TASK_FILE not in converted.files or b"containers:" not in (content := converted.files[TASK_FILE].content):
        return converted
    keys, notes, files = parse(content, TASK_FILE).data, Notes(), converted.files
    try:
        service = ServiceSpec.model_validate(keys.get("service"))
    except ValidationError:
        return converted
    if not service.containers or service.problems(files):
        return converted
    # The reader makes text of every key.
    keys["service"] |= {"forward": service.forward} if service.forward else {}
    containers = {name: ContainerText(spec, files) for name, spec in service.containers.items()}
    images = [*dict.fromkeys(image for each in containers.values() for image in each.images if image != OWN_IMAGE)]
    for name, container in containers.items():
        _note_downloads(name, container, notes)
    if images and choice == "stand-ins":
        keys["service"]["stand_ins"] = True
        _note_stand_ins(images, notes)
    elif images and choice == "translate":
        try:
            keys, files = _translated(keys, service, files, notes)
        except (ValueError, BadInput) as cause:
            notes.add(
                f"It needs the images that it names, or --stand-ins. It is not translated, because {cause}".rstrip(".")
            )
    return replace(
        converted, files={**files, TASK_FILE: task_yaml(keys)}, warnings=(*converted.warnings, *notes.lines())
    )


def _note_downloads(name: str, container: ContainerText, notes: Notes) -> None:
    try:
        for command in container.installs_at_start:
            notes.add("An entrypoint installs packages, and play has no network. Do it in the Dockerfile too", command)
    except ValueError as error:
        raise BadInput(f"the Dockerfile of {name} cannot be built: {error}. Correct it.") from None
    for site in container.sites:
        notes.add("The build downloads from sites that are no package registry, which this machine must reach", site)


def _note_stand_ins(images: list[str], notes: Notes) -> None:
    for image in images:
        if stand_in_for(image):
            notes.add("Stand-ins built from Debian and conda-forge take the place of these images", image)
        else:
            notes.add("These images have no stand-in. Bring each in with `tiltyard image pull` or `image load`", image)


def _translated(keys: dict[str, Any], service: ServiceSpec, files: Tree, notes: Notes) -> tuple[dict[str, Any], Tree]:
    spec, *others = service.containers.values()
    if others or not spec.build:
        raise Untranslatable("it is not one container with a Dockerfile")
    if service.in_place or 22 in service.listens:
        raise Untranslatable("it is patched in place" if service.in_place else "it listens on port 22")
    if spec.team_file not in (None, TEAM_FILE):
        raise Untranslatable(f"it reads its team's number from {spec.team_file}")
    done = Translation(ContainerText(spec, files))
    ports = {key: value for key, value in keys["service"].items() if key in ("ports", "forward")}
    made = {
        "packages": done.packages(keys.get("packages", {}), notes) or None,
        "service": {"build": f"{LAUNCH}/build.sh", "start": f"{LAUNCH}/start.sh", **ports},
    }
    notes.add(
        f"The Dockerfile is translated into `packages` and public/{LAUNCH}/. The service runs on Debian 12 with Python "
        f"3.11 in place of {done.base}, as the account `service`. If it fails there, import it with --stand-ins or "
        "--keep-containers. It can write only to",
        ", ".join([*done.writable, "/tmp"]),
    )
    parts = (made if key == "service" else {key: value} for key, value in keys.items() if key != "packages")
    return {key: value for part in parts for key, value in part.items()}, {**files, **done.scripts()}
