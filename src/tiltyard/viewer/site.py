"""Everything that the page can ask for, by name. The server and the static export differ only in how they carry it."""

import dataclasses
import os
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tiltyard.analysis.findings import SCOPES, Scope
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput
from tiltyard.results.scoring import check_rule_set, check_scope, folder_of
from tiltyard.store import chain
from tiltyard.store.journal import JOURNAL
from tiltyard.store.reader import is_playing
from tiltyard.viewer.bundle_cache import BundleCache, Stamp, episode_id, stamp
from tiltyard.viewer.documents import encoded
from tiltyard.viewer.episodes import Listed, keep, listing, progress
from tiltyard.viewer.replay import Replay, preview

if TYPE_CHECKING:
    from tiltyard.viewer.figure_files import OfferedFigures
    from tiltyard.viewer.findings import FindingsCache
    from tiltyard.viewer.season import SeasonPages

OPEN_REPLAYS = 4
FIRST_LISTED = 20
# How long a request waits for the folder to be read before it answers with how far the reading has come.
PATIENCE = 0.25


@dataclasses.dataclass(frozen=True)
class Index:
    """`only` is the episode, if the site is a single bundle. `version` changes whenever the season does.

    While some bundles are `unread`, `first` lists a few that have been read. `intervals` has the name, label and
    meaning of each kind of interval, and the first is shown unless the reader chooses another.
    """

    title: str
    rules: RuleSet
    only: str | None = None
    version: int = 0
    unread: int = 0
    statuses: dict[str, int] = dataclasses.field(default_factory=dict)
    problems: list[str] = dataclasses.field(default_factory=list)
    first: list[Listed] = dataclasses.field(default_factory=list)
    progress: str = ""
    intervals: list[tuple[str, str, str]] = dataclasses.field(default_factory=list)


class Site:
    """Making one checks the path, and raises if there is nothing to show."""

    def __init__(self, path: Path, rules: RuleSet, interval: Scope = "these-tasks") -> None:
        check_rule_set(rules)
        check_scope(interval)
        self._interval = interval
        root = Path(os.path.abspath(folder_of(path)))
        if not os.path.isdir(root):
            cause = "not a folder" if os.path.exists(root) else "no such folder"
            raise BadInput(f"{path}: {cause}. Give a bundle, or a folder of bundles.")
        self.root, self._rules, self._cache = root, rules, BundleCache(root, rules, partial(keep, root), "listing")
        self._replays: OrderedDict[str, tuple[Stamp, Replay]] = OrderedDict()
        self._season: tuple[int, SeasonPages, dict[str, str]] | None = None
        self._replay_lock, self._season_lock, self._reader_lock = (threading.Lock() for _ in range(3))
        self._reader: threading.Thread | None = None
        self._findings: FindingsCache | None = None
        self._offered: OfferedFigures | None = None
        self._lost: list[str] = []
        self.only = None
        if any(os.path.lexists(root / name) for name in (chain.MANIFEST, chain.EVENTS)):
            self.only = episode_id(root, root)
            self._cache.paths = {self.only: root}
            if preview(root) is None:
                self._replay(self.only, root)
            return
        self._cache.scan()
        if not self._cache.paths and not os.path.lexists(root / JOURNAL):
            raise BadInput(f"{path}: it holds no bundles. Give a bundle, or the --out folder of a run or tournament.")

    def refresh(self, patience: float | None) -> None:
        """Reads what has changed in the folder. What is not done within `patience` goes on in the background."""
        if self.only:
            return
        with self._reader_lock:
            if not (self._reader and self._reader.is_alive()):
                self._reader = threading.Thread(
                    target=self._reread if self._reader else self._cache.begin(), daemon=True
                )
                self._reader.start()
        self._reader.join(patience)

    def _reread(self) -> None:
        try:
            self._cache.scan()
            self._lost = []
        except BadInput as error:
            self._lost = [str(error)]
        self._cache.begin()()

    @property
    def problems(self) -> list[str]:
        return [*self._lost, *self._cache.problems()]

    def names(self) -> Iterator[str]:
        """The documents that are not one episode's. Make each in turn, as it is a page that names its figures."""
        yield "index"
        if not self.only:
            yield from ("searched", *self._current()[0].documents)
            yield from self._offered.static_names() if self._offered else ()

    def bundles(self) -> list[tuple[str, Path]]:
        if self.only:
            return [(self.only, self.root)]
        return [(episode.id, episode.summary.bundle) for episode in self._cache.kept()]

    def document(self, name: str) -> str:
        episode, _, part = name.rpartition("/")
        if path := self._cache.paths.get(episode):
            if part == "opening":
                return encoded(lambda: (episode not in self._replays and preview(path)) or {}, path)
            return encoded(lambda: self._replay(episode, path).document(part), path)
        if name == "index":
            return encoded(self._index, self.root)
        if self._offered and name.startswith("figure-"):
            return encoded(partial(self._offered.document, name), self.root)
        if self.only:
            return encoded(lambda: None, self.root)
        if name == "searched":
            return encoded(self._searched, self.root)
        season, made = self._current()
        if name not in season.documents:
            return encoded(lambda: None, self.root)
        if name not in made:
            made[name] = encoded(season.documents[name], self.root)
        return made[name]

    def _index(self) -> Index:
        if self.only:
            return Index(self.root.name, self._rules, self.only)
        version, unread = self._cache.version, self._cache.unread
        episodes = self._cache.kept()
        statuses = dict(sorted(Counter(episode.status for episode in episodes).items()))
        first = listing(episodes[:FIRST_LISTED]) if unread else []
        scopes = sorted(SCOPES, key=lambda scope: scope != self._interval)
        intervals = [(str(scope), SCOPES[scope].label, SCOPES[scope].meaning) for scope in scopes]
        so_far = "" if unread else progress(self.root, episodes)
        return Index(
            self.root.name, self._rules, None, version, unread, statuses, self.problems, first, so_far, intervals
        )

    def _searched(self) -> list[tuple[str, str]]:
        """The episodes that a search covers, newest first and without copies. One that has ended has its log's head."""
        originals = {episode.summary.head: episode for episode in reversed(self._cache.kept())}.values()
        ordered = sorted(originals, key=lambda episode: (episode.summary.manifest.created, episode.id), reverse=True)
        return [(episode.id, "" if episode.playing else episode.summary.head) for episode in ordered]

    def _replay(self, episode: str, path: Path) -> Replay:
        with self._replay_lock:
            now, (then, replay) = stamp(path), self._replays.pop(episode, ((), None))
            if replay is None or now != then or (replay.bundle.playing and not is_playing(path)):
                replay = Replay(path, self._rules, replay if replay and replay.bundle.playing else None)
            self._replays[episode] = now, replay
            while len(self._replays) > OPEN_REPLAYS:
                self._replays.popitem(last=False)
            return replay

    def _current(self) -> tuple["SeasonPages", dict[str, str]]:
        # A single replay need not wait for NumPy and SciPy.
        from tiltyard.viewer.figure_files import OfferedFigures
        from tiltyard.viewer.findings import FindingsCache
        from tiltyard.viewer.season import SeasonPages

        with self._season_lock:
            self._offered = self._offered or OfferedFigures()
            self._findings = self._findings or FindingsCache(self.root, self._rules, self._offered)
            if self._season is None or self._season[0] != self._cache.version:
                findings = partial(self._findings.findings, set(self.problems))
                self._offered.prune()
                version, episodes = self._cache.version, self._cache.kept()
                self._season = version, SeasonPages(episodes, findings, self._interval, self._offered), {}
            return self._season[1:]
