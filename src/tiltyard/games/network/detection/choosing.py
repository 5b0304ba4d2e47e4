"""The rules that a defender plays with. pySigma is slow to import, so only playing with rules does that."""

import functools
from importlib import resources
from typing import TYPE_CHECKING

from tiltyard.core.game import YamlFiles

if TYPE_CHECKING:
    from tiltyard.games.network.detection.rule_book import RuleBook

PROBLEMS_SHOWN = 20


def shipped_files() -> YamlFiles:
    file = resources.files(__package__) / "shipped.yml"
    return YamlFiles(str(file), (("", file.read_bytes()),))


@functools.cache
def shipped_rules() -> "RuleBook":
    from tiltyard.games.network.detection.rule_book import load_rules

    return load_rules(shipped_files())


@functools.lru_cache(8)
def own_rules(files: YamlFiles, categories: frozenset[str]) -> "RuleBook":
    from tiltyard.games.network.detection.rule_book import load_rules

    return load_rules(files, categories)


def rule_warnings(files: YamlFiles, book: "RuleBook") -> tuple[str, ...]:
    """What will not play."""
    lines = [str(problem) for problem in book.problems[:PROBLEMS_SHOWN]]
    if (dead := sum(bool(rule.cannot_fire) for rule in book.rules)) or book.problems:
        counts = f"{dead} of {len(book.rules)} rules cannot fire, and {len(book.problems)} more did not load"
        lines.append(f"{files.path}: {counts}. `tiltyard detect` lists them.")
    return tuple(lines)
