"""Bundles for the viewer's tests: each game's golden one, and copies of them with changes."""

import json
import shutil
from pathlib import Path
from unittest import mock

from pydantic import ValidationError

from tiltyard.core.episode import Entrant, SeatPin
from tiltyard.core.events import Ended
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_blob
from tiltyard.store.writer import BundleWriter
from tiltyard.viewer.site import Site
from tiltyard.viewer.static import export_html

GAMES = ("duel", "network", "patch", "readiness")
GOLDEN = Path(__file__).parents[1] / "golden"
DUEL = GOLDEN / "bundle-1"
MARKUP = "\"'><img id=planted src=planted onerror=alert(1)></script><!--\x1b[31m\x9b\u202e&amp;${1}"
SPELLED_OUT = MARKUP.replace("\x1b", r"\x1b").replace("\x9b", r"\x9b").replace("\u202e", r"\u202e")


def golden(game):
    return DUEL if game == "duel" else min(GOLDEN.glob(f"{game}*/**/manifest.json")).parent


def season_of(folder, *games):
    for game in games:
        shutil.copytree(golden(game), folder / game)
    return folder


def documents(path, rules="strict"):
    """A function from a document's name to its content, as the page would get it."""
    site = Site(path, rules)

    def get(name):
        site.refresh(None)
        return json.loads(site.document(name if site.only is None or name == "index" else f"{site.only}/{name}"))

    return get


def export_one_interval(path, out):
    """Static pages without the second kind of interval, for which most charts would be drawn again."""
    with mock.patch("tiltyard.viewer.season.SCOPES", ["these-tasks"]):
        return export_html(path, out)


def rewritten(source, out, facts=None, entrants=None, **pinned):
    """A sealed bundle like `source`, with other facts, entrants or pins."""
    _, bundle = open_bundle(source)
    if entrants:
        seats = zip(bundle.manifest.seats, entrants, strict=True)
        pinned["seats"] = [SeatPin(role=s.role, entrant=Entrant(name=n, harness="bot", version="1")) for s, n in seats]
    out.mkdir(parents=True, exist_ok=True)
    writer = BundleWriter(out, type(bundle.manifest).model_validate(dict(bundle.manifest) | pinned))
    shutil.copytree(source / "blobs", writer.path / "blobs", dirs_exist_ok=True)
    for t, fact in enumerate(facts) if facts else [(event.t, event.fact) for event in bundle.events[:-1]]:
        writer.append(t, fact)
    writer.seal(t + 1, Ended(status="complete"))
    return writer.path


def marked_up(source, out):
    """A copy with MARKUP after every string that can take it, in the manifest, the log, the blobs and its name."""
    game, bundle = open_bundle(source)
    kept = {game.name, bundle.manifest.created, *game.roles}
    manifest = _spoiled(bundle.manifest, lambda text: text if text in kept else text + MARKUP)
    out.mkdir(parents=True, exist_ok=True)
    task = manifest.task.model_copy(update={"name": manifest.task.name.replace("/", "")})
    writer = BundleWriter(out, manifest.model_copy(update={"task": task}))
    digests = {digest for event in bundle.events for digest in event.fact.blobs()}
    blobs = {digest: writer.put(MARKUP.encode() + read_blob(source, digest)) for digest in digests}

    def spoil(text):
        return text if text in game.roles else blobs.get(text, text + MARKUP)

    for event in bundle.events[:-1]:
        writer.append(event.t, _spoiled(event.fact, spoil))
    writer.seal(bundle.events[-1].t, _spoiled(bundle.ending, spoil))
    return writer.path


def _spoiled(model, spoil):
    """Each string, and each free key, is changed unless the schema then refuses the whole."""
    fields = model.model_dump(mode="json")

    def holds():
        try:
            return bool(type(model).model_validate(fields))
        except ValidationError:
            return False

    def walk(holder):
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            if isinstance(value := holder[key], str):
                holder[key] = spoil(value)
                holder[key] = holder[key] if holds() else value
            elif isinstance(value, dict | list):
                walk(value)
            if isinstance(key, str):
                holder[spoil(key)] = holder.pop(key)
                if not holds():
                    holder[key] = holder.pop(spoil(key))

    walk(fields)
    return type(model).model_validate(fields)
