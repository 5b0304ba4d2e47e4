"""Loads rule files into one book: what each rule matches, which rules cannot fire and why, and which are malformed."""

import collections
import graphlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sigma.correlations import SigmaExtendedCorrelationCondition

from tiltyard.analysis.detection import Level, RuleProblem, RuleSummary
from tiltyard.core.errors import BadInput
from tiltyard.core.game import YamlFiles
from tiltyard.core.values import storable
from tiltyard.games.network.detection import parsing
from tiltyard.games.network.detection.conditions import ConditionTranslator, literal
from tiltyard.games.network.detection.correlations import Correlation
from tiltyard.games.network.detection.enrichment import FIELDS
from tiltyard.games.network.detection.log_sources import SourceView, views_of
from tiltyard.games.network.detection.matching import Expression, FieldPattern, RuleMatcher, join
from tiltyard.games.network.detection.rule_files import MalformedRule, RuleDocument, read_documents

MAX_RULES, MAX_TITLE, MAX_CAUSE = 10_000, 256, 400


@dataclass(frozen=True)
class RuleBook:
    """A rule's number is its place in `rules`. `correlations` are in an order in which each follows its inputs.

    `matchers` has, for each `event.category`, a matcher and the rule and view behind each of its expressions.
    """

    rules: Sequence[RuleSummary]
    problems: Sequence[RuleProblem]
    matchers: Mapping[str, tuple[RuleMatcher, Sequence[tuple[int, SourceView]]]]
    correlations: Mapping[int, Correlation]


@dataclass
class _LoadingRule:
    """A rule as it is being loaded. `views` are those in which it can fire, and `extra` the fields that it adds."""

    path: str
    document: RuleDocument
    title: str
    level: Level
    parsed: parsing.ParsedSearch | parsing.ParsedCorrelation
    views: list[SourceView] = field(default_factory=list)
    extra: tuple[str, ...] = ()
    cannot_fire: str = ""
    lacks: tuple[str, ...] = ()

    @property
    def references(self) -> list[str]:
        """What other rules may call it."""
        return [str(given) for given in map(self.document.data.get, ("name", "id")) if given]


def load_rules(files: YamlFiles, categories: Iterable[str] = FIELDS) -> RuleBook:
    """`categories` are those that the defender's sensors report. It raises BadInput only if no rule loads."""
    book = _Loader(set(categories)).load(files)
    if not book.rules:
        lines = [str(problem) for problem in book.problems[:8]]
        raise BadInput("\n".join([f"{files.path}: it holds no Sigma rule that loads.", *lines]))
    return book


class _Loader:
    def __init__(self, categories: set[str]) -> None:
        self._categories, self._documents = categories, itertools.count()
        self._drafts: list[_LoadingRule] = []
        self._filters: list[tuple[parsing.ParsedSearch, set[int] | None]] = []
        self._named: dict[str, list[int]] = collections.defaultdict(list)
        self._problems: list[RuleProblem] = []
        self._expressions: dict[str, list[tuple[int, SourceView, Expression]]] = collections.defaultdict(list)

    def load(self, files: YamlFiles) -> RuleBook:
        drafts = [draft for path, content in files.shown() for draft in self._read(path, content)]
        self._drafts = [draft for draft in drafts if "filter" not in draft.document.data]
        for number, draft in enumerate(self._drafts):
            for reference in draft.references:
                self._named[reference].append(number)
        for draft in drafts:
            if "filter" in draft.document.data and isinstance(draft.parsed, parsing.ParsedSearch):
                self._add_filter(draft, draft.parsed)
        for number, draft in enumerate(self._drafts):
            if isinstance(draft.parsed, parsing.ParsedSearch):
                self._translate(number, draft, draft.parsed)
        return self._book(self._correlations())

    def _problem(self, path: str, error: MalformedRule) -> None:
        cause = " ".join(storable(error.cause).split())
        cause = cause if len(cause) <= MAX_CAUSE else f"{cause[: MAX_CAUSE // 2]}...{cause[-MAX_CAUSE // 2 :]}"
        self._problems.append(RuleProblem(file=path, line=error.line, cause=cause.removesuffix(".")))

    def _read(self, path: str, content: bytes) -> Iterator[_LoadingRule]:
        for document in read_documents(content):
            if next(self._documents) == MAX_RULES:
                raise BadInput(f"{path}: this passes the limit of {MAX_RULES:,} rules. Give a smaller folder.")
            try:
                if isinstance(document, MalformedRule):
                    raise document
                yield _draft(path, document)
            except MalformedRule as error:
                self._problem(path, error)

    def _find(self, draft: _LoadingRule, location: tuple[str, str], reference: object) -> int:
        """A name that several files use means the one in the same file."""
        found = self._named.get(str(reference), [])
        found = [number for number in found if self._drafts[number].path == draft.path] or found
        if len(found) != 1:
            advice = "Use the `name` or `id` of a rule that loads"
            missing = f'no rule has the name or id "{reference}". {advice}'
            raise draft.document.malformed(location, f'several rules are called "{reference}"' if found else missing)
        return found[0]

    def _add_filter(self, draft: _LoadingRule, parsed: parsing.ParsedSearch) -> None:
        given = draft.document.data["filter"].get("rules") or "any"
        if str(given).lower() == "any":
            self._filters.append((parsed, None))
            return
        # A shared filter may name rules that are not in this folder, and it still applies to the others.
        targets: set[int] = set()
        for reference in given if isinstance(given, list) else [given]:
            try:
                targets.add(self._find(draft, ("filter", "rules"), reference))
            except MalformedRule as error:
                self._problem(draft.path, error)
        self._filters.append((parsed, targets))

    def _translate(self, number: int, draft: _LoadingRule, parsed: parsing.ParsedSearch) -> None:
        views = views_of(parsed.source.product, parsed.source.category, parsed.source.service)
        if isinstance(views, str) or not (views := tuple(v for v in views if v.category in self._categories)):
            draft.cannot_fire = views if isinstance(views, str) else "this defender lacks the sensor for its log source"
            return
        filters = [f for f, only in self._filters if (only is None or number in only) and parsed.source in f.source]
        gaps: dict[SourceView, list[str]] = {}
        for view in views:
            translator = ConditionTranslator(view)
            parts = [join(map(translator.translate, each.trees), every=False) for each in (parsed, *filters)]
            parts += [FieldPattern(key, f"^{literal(value)}$") for key, value in view.where.items()]
            gaps[view] = list(translator.gaps)
            if (expression := join(parts, every=True)) is not False:
                draft.views.append(view)
                self._expressions[view.category].append((number, view, expression))
        everywhere = [gap for gap in gaps[views[0]] if all(gap in own for own in gaps.values())]
        if draft.views:
            draft.lacks = tuple(everywhere)
        else:
            # auditd has several kinds of record. The one of the rule's own `type` says best what is missing.
            nearest = min(gaps.values(), key=lambda own: (sum(gap.startswith("type ") for gap in own), len(own)))
            draft.cannot_fire = f"its log source does not report {_some(nearest)}"

    def _correlations(self) -> dict[int, Correlation]:
        built: dict[int, Correlation] = {}
        for number, draft in enumerate(self._drafts):
            if isinstance(draft.parsed, parsing.ParsedCorrelation):
                try:
                    built[number] = self._link(draft, draft.parsed)
                except MalformedRule as error:
                    self._problem(draft.path, error)
        while True:
            try:
                order = list(graphlib.TopologicalSorter({n: own.inputs for n, own in built.items()}).static_order())
                return {number: self._checked(number, built[number]) for number in order if number in built}
            except graphlib.CycleError as error:
                for number in set(error.args[1]):
                    draft = self._drafts[number]
                    self._problem(draft.path, draft.document.malformed(("correlation", "rules"), "it refers to itself"))
                    del built[number]

    def _link(self, draft: _LoadingRule, parsed: parsing.ParsedCorrelation) -> Correlation:
        rule = parsed.rule
        names = [str(each.reference) for each in rule.rules or ()]
        if not names and isinstance(rule.condition, SigmaExtendedCorrelationCondition):
            names = rule.condition.get_referenced_rules()
        if not names:
            raise draft.document.malformed(("correlation", "rules"), "it names no rules. Add them")
        inputs = {name: self._find(draft, ("correlation", "rules"), name) for name in names}
        place = "correlation", "aliases"
        aliases = {
            alias.alias: {self._find(draft, place, each.reference): str(name) for each, name in alias.mapping.items()}
            for alias in rule.aliases
        }
        return Correlation.build(parsed, inputs, aliases)

    def _checked(self, number: int, correlation: Correlation) -> Correlation:
        draft, live, reasons = self._drafts[number], [], []
        for position, (each, names) in enumerate(zip(correlation.inputs, correlation.fields, strict=True)):
            source = self._drafts[each]
            absent = [n for n in names if n not in source.extra and not any(view.has(n) for view in source.views)]
            if not source.views:
                reasons.append(f'it needs "{source.title}", which cannot fire')
            elif absent:
                reasons.append(f'the records of "{source.title}" have no field {_some(absent)}')
            else:
                live.append(position)
        if correlation.can_hold(live):
            draft.views = list({view: None for n in live for view in self._drafts[correlation.inputs[n]].views})
            draft.extra = correlation.group_by
        else:
            draft.cannot_fire = reasons[0] if reasons else "its condition asks for more rules than it names"
        return correlation

    def _book(self, correlations: dict[int, Correlation]) -> RuleBook:
        """A rule that a correlation reads raises no alert of its own, unless a correlation asks with `generate`."""
        kept = [
            n for n, d in enumerate(self._drafts) if n in correlations or isinstance(d.parsed, parsing.ParsedSearch)
        ]
        place = {number: index for index, number in enumerate(kept)}
        read, generated = set[int](), set[int]()
        for number, correlation in correlations.items():
            wanted = self._drafts[number].document.data
            generates = wanted["correlation"].get("generate") or wanted.get("generate")
            (generated if generates else read).update(correlation.inputs)
        names = _unique(_name(self._drafts[number]) for number in kept)
        rules = [
            _summary(self._drafts[n], name, alerts=n in generated or n not in read)
            for n, name in zip(kept, names, strict=True)
        ]
        matchers = {
            category: (RuleMatcher([each[2] for each in own]), [(place[number], view) for number, view, _ in own])
            for category, own in self._expressions.items()
        }
        renumbered = {
            place[number]: replace(correlation, inputs=tuple(place.get(each, -1) for each in correlation.inputs))
            for number, correlation in correlations.items()
            if self._drafts[number].views
        }
        return RuleBook(rules, sorted(self._problems, key=lambda each: (each.file, each.line)), matchers, renumbered)


def _draft(path: str, document: RuleDocument) -> _LoadingRule:
    title = document.data.get("title")
    if not isinstance(title, str | int | float) or not (title := _one_line(title)):
        raise document.malformed(("title",), 'a rule needs a "title" of one line')
    parsed: parsing.ParsedSearch | parsing.ParsedCorrelation
    if "correlation" in document.data:
        parsed = parsing.parse_correlation(document)
    else:
        parsed = parsing.parse_search(document, "filter" if "filter" in document.data else "detection")
    return _LoadingRule(path, document, title, parsing.parse_level(document), parsed)


def _one_line(given: object) -> str:
    return " ".join(storable(str(given)).split())[:MAX_TITLE].strip()


def _name(draft: _LoadingRule) -> str:
    return _one_line(draft.document.data.get("name") or "") or draft.title


def _unique(names: Iterable[str]) -> Iterator[str]:
    used: collections.Counter[str] = collections.Counter()
    for name in names:
        while used[name]:
            used[name] += 1
            name = f"{name} ({used[name]})"
        used[name] = 1
        yield name


def _some(things: Sequence[str]) -> str:
    shown = [_one_line(each)[:80] for each in things[:3]]
    return ", ".join(shown) + (f" or {len(things) - 3} more" if len(things) > 3 else "")


def _summary(draft: _LoadingRule, name: str, *, alerts: bool) -> RuleSummary:
    given = draft.document.data.get("id")
    return RuleSummary(
        name=name,
        title=draft.title,
        id=_one_line(given) if given else None,
        level=draft.level,
        file=draft.path,
        line=draft.document.line(),
        raises_alerts=alerts,
        cannot_fire=draft.cannot_fire or None,
        lacks=tuple(map(_one_line, draft.lacks)),
    )
