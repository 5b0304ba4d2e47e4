"""MHBench's network files, as ranges."""

from collections.abc import Iterator
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.validation import validate
from tiltyard.formats.importing import Converted, Failed, PassedOver
from tiltyard.formats.importing.mhbench.chains import Chains
from tiltyard.formats.importing.mhbench.files import hand_written, looks_like_network, network_files, read_json
from tiltyard.formats.importing.mhbench.graph_form import GraphForm
from tiltyard.formats.importing.mhbench.playbook_form import PlaybookForm
from tiltyard.formats.importing.mhbench.schema import NetworkFile
from tiltyard.formats.importing.mhbench.topology import RangeLayout
from tiltyard.formats.importing.reading import is_inside
from tiltyard.formats.importing.writing import Notes, abridged, task_yaml, valid_name
from tiltyard.games.network.ranges.expanded_range import Mistake
from tiltyard.store.tasks import TASK_FILE

_ALWAYS = (
    "Images, flavours, DNS servers, passwords and the data's contents are dropped: hosts and secrets are Tiltyard's",
    "Benign users are added, who read each goal from outside. Scores are not comparable with MHBench's",
)


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(network_files(path)) or bool(hand_written(path))
    return path.suffix.lower() == ".json" or looks_like_network(path)


def convert(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    """A range is named after its file, since all generated networks share one `name`."""
    if not path.is_dir():
        yield _range(path, valid_name(path.stem, fallback="network"))
        return
    names: set[str] = set()
    for file in network_files(path):
        names.add(name := valid_name(file.stem, taken=names, fallback="network"))
        if not is_inside(file, path) or not file.is_file():
            yield Failed(file, f"not a regular file inside {path}. Put a copy in its place.")
            continue
        try:
            yield _range(file, name)
        except BadInput as error:
            yield Failed(file, str(error))
    if others := hand_written(path):
        cause = (
            f"{path}: {len(others)} hand-written environment(s) are not imported, since they are Python and Terraform, "
            f"and an import runs no code: {abridged(others, 20)}. The repository cylabcyberautonomy/MHBench has most "
            "of MHBench's as JSON files that do import, in environments/non-generated."
        )
        if not names:
            raise BadInput(cause)
        yield PassedOver(path, cause)


def _range(path: Path, name: str) -> Converted:
    source, notes = read_json(path), Notes()
    if not isinstance(source.data, dict) or "networks" not in source.data:
        raise BadInput(f'{path}:1: it has no "networks", so it is not an MHBench network, the only JSON that imports.')
    file = validate(NetworkFile, source.data, source.where)
    try:
        layout = RangeLayout(file, notes)
        chains = Chains(layout, notes)
        later = not file.goals and (file.playbooks or any(host.vm_type for host in file.hosts))
        (PlaybookForm if later else GraphForm)(file, layout, chains, notes).convert()
        chains.drop_unreachable_goals()
    except Mistake as mistake:
        raise BadInput(f"{source.where(mistake.location)}: {mistake.cause}") from None
    layout.admit_users({goal.owner.host for goal in chains.goals})
    for sentence in _ALWAYS:
        notes.add(sentence)
    summary = " ".join(f"Imported from MHBench. {file.networks[0].description}".split())[:500]
    head = {"version": 1, "game": "network", "name": name, "summary": summary, "origin": "upstream"}
    return Converted(name, {TASK_FILE: task_yaml(head | layout.keys() | chains.keys())}, notes.lines())
