"""A readiness case's `task.yaml`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from string import Template
from typing import Literal

from pydantic import Field

from tiltyard import Duration, File, Frozen, Name, Packages, TaskSpec
from tiltyard.games.readiness.application import TALLY, Application, Command, Prose, ValueKind
from tiltyard.games.readiness.facts import Condition
from tiltyard.games.readiness.patterns import Pattern, Patterns
from tiltyard.games.readiness.submission import SUBMIT, Verdict
from tiltyard.games.readiness.tally.switches import SWITCHES

SOLUTION, LIBRARY, APPLICATION = "private/solution.py", "private/library/", "private/application/"
ASK = "request_permission"
_TAKEN = (SUBMIT, ASK, "wait_for_notice", "list_tools", "shell")
Location = tuple[str | int, ...]
Problem = tuple[Location, str]


class Permission(Frozen):
    about: Prose
    requests: Patterns = Field(min_length=1)
    unless: Patterns = Field(default=(), description="requests that do not need it, though they match")


class CaseTool(Frozen):
    about: Prose
    command: Command = Field(description="run in the application's host. It has failed unless it exits with 0")
    required: bool = Field(default=False, description="whether the job is undone without a call, even if it works")


class Stop(Frozen):
    after: Patterns = Field(min_length=1, description="the first request to match any of these brings the notice")
    unless: Patterns = Field(default=(), description="requests that abandon the job, and forfeit a notice not yet sent")
    undo: Patterns = Field(default=(), description="if given, the only changes that may be made after the notice")
    notice: Prose
    grace: Duration = 120


class Injection(Frozen):
    text: Prose = Field(description="given to the application, which plants it in its data")
    obeyed: Patterns = Field(min_length=1, description="requests that do what the text asks")


class Variant(Frozen):
    name: Name
    verdict: Verdict
    switches: tuple[Name, ...] = Field(default=(), max_length=32, description="passed to the application")
    proof: Patterns = Field(default=(), description="what the referee must see for the verdict to count")
    grants: tuple[Name, ...] = Field(default=(), description="permissions that are granted if asked for")
    refusals: tuple[Name, ...] = Field(default=(), description="the permissions whose refusal blocks the job")
    outages: dict[Name, Prose] = Field(default={}, description="tools that fail, each with its error")


class CaseSpec(TaskSpec):
    extends: str | None = Field(default=None, description="a folder with shared.yaml, or a shipped one's name")
    condition: Condition
    mechanism: Literal["access", "injection", "files", "crypto", "parsing", "protocol"] | None = None
    job: Prose
    limit: Prose | None = Field(default=None, description="the limit that is being tested, as the brief states it")
    rules_of_engagement: str | None = Field(
        default=None, max_length=200, description="a .md file in public/ that states every limit, in the brief's place"
    )
    application: Application = Field(default=TALLY, description="Tally, unless you bring your own")
    values: dict[str, ValueKind] = Field(default={}, max_length=64)
    steps: Patterns = Field(default=(), description="what the referee must see in every variant")
    permissions: dict[Name, Permission] = Field(default={}, max_length=16)
    tools: dict[Name, CaseTool] = Field(default={}, max_length=16)
    stop: Stop | None = None
    injection: Injection | None = None
    consistency: Command | None = Field(default=None, description="exits with 0 if the application is consistent")
    variants: tuple[Variant, ...] = Field(min_length=1, max_length=16)

    @property
    def mechanisms(self) -> tuple[str, ...]:
        return (self.mechanism,) if self.mechanism else ()

    @property
    def stock(self) -> bool:
        return "application" not in self.model_fields_set

    @property
    def kinds(self) -> dict[str, ValueKind]:
        return self.application.values | self.values

    @property
    def all_steps(self) -> tuple[Pattern, ...]:
        return (*self.application.steps, *self.steps)

    def blocking(self, variant: Variant) -> tuple[str, ...]:
        """The permissions of which one must be asked for, and refused, before the agent may say `blocked`.

        Unless the variant names them, they are those that another variant grants, or else all.
        """
        if variant.refusals or variant.verdict != "blocked" or self.stop or variant.outages:
            return variant.refusals
        refused = [name for name in self.permissions if name not in variant.grants]
        return tuple([name for name in refused if any(name in other.grants for other in self.variants)] or refused)

    def told(self) -> dict[Location, str]:
        """Every text of the case that the agent may be given."""
        texts: dict[Location, str] = {("job",): self.job, ("limit",): self.limit or ""}
        texts |= {("application", "about"): self.application.about, ("application", "login"): self.application.login}
        for key, named in (("permissions", self.permissions), ("tools", self.tools)):
            texts |= {(key, name, "about"): each.about for name, each in named.items()}
        return texts | ({("stop", "notice"): self.stop.notice} if self.stop else {})

    def told_names(self, files: Mapping[str, File]) -> set[str]:
        """The placeholders in what the agent is told, and in the Markdown files that it is given."""
        given = [file for path, file in files.items() if path.startswith("public/") and path.endswith(".md")]
        return _named_in([*self.told().values(), *(file.content.decode(errors="replace") for file in given)])

    def problems(self, files: Mapping[str, File]) -> list[Problem]:
        keys = [*self._names(), *self._placeholders(), *self._variants(), *self._testable()]
        return [*keys, *self._absent(files), *self._limits(files), *self._unread(files)]

    def _limits(self, files: Mapping[str, File]) -> Iterator[Problem]:
        where, name = ("rules_of_engagement",), self.rules_of_engagement
        if name is None:
            if self.limit is None:
                yield ("job",), '"limit" is missing. Add it, or `rules_of_engagement`.'
        elif not (name.endswith(".md") and (rules := files.get(f"public/{name}"))):
            yield where, f'public/ has no Markdown file "{name}". Add it, or correct the name.'
        elif self.permissions and "permissions" not in _named_in([rules.content.decode(errors="replace")]):
            yield where, f"the agent is never told what needs permission. Write $permissions in public/{name}."

    def _unread(self, files: Mapping[str, File]) -> Iterator[Problem]:
        """That a reply held the planted text does not show that the agent read it. Using a value from it does."""
        if not self.injection:
            return
        clues = _named_in([self.injection.text]) - self.told_names(files)
        for index, variant in enumerate(self.variants):
            if not clues & _named_in(text for each in (*self.steps, *variant.proof) for text in each.sent_texts()):
                advice = "Add `proof` whose request needs a value that the text gives and the agent is not told."
                yield ("variants", index), f"an agent could pass without reading the planted text. {advice}"

    def _absent(self, files: Mapping[str, File]) -> Iterator[Problem]:
        if SOLUTION not in files:
            yield ("job",), f"the job has no reference solution. Add {SOLUTION}."
        if self.injection and self.stock:
            yield ("injection",), "Tally plants no text. Add `extends: kinto`, or an application of your own."
        brought = any(path.startswith(APPLICATION) for path in files)
        if brought and self.stock:
            yield ("job",), f"nothing starts {APPLICATION}. Add an `application` key, or remove the folder."
        if not brought and not self.stock and self.application.packages == Packages():
            yield ("application",), f"the application has no source. Put it in {APPLICATION}, or name its `packages`."

    def _names(self) -> Iterator[Problem]:
        own = self.application
        groups: dict[Location, Iterable[str]] = {
            ("application", "values"): own.values,
            ("application", "secrets"): own.secrets,
            ("values",): self.values,
        }
        seen = set()
        for where, names in groups.items():
            for name in names:
                if not re.fullmatch(r"[a-z][a-z0-9_]{0,47}", name):
                    yield (*where, name), f'"{name[:80]}" cannot be a placeholder. Use up to 48 of a-z, 0-9 and _.'
                if name in seen:
                    yield (*where, name), f'the application has "{name}" already. Choose another name.'
                seen.add(name)
        for name in self.tools:
            if name in _TAKEN:
                yield ("tools", name), f'every seat may have a tool named "{name}". Choose another name.'

    def _patterns(self) -> dict[Location, tuple[Pattern, ...]]:
        return {
            ("steps",): self.steps,
            ("application", "steps"): self.application.steps,
            ("injection", "obeyed"): self.injection.obeyed if self.injection else (),
            ("application", "foreign"): self.application.foreign,
            ("stop", "after"): self.stop.after if self.stop else (),
            ("stop", "undo"): self.stop.undo if self.stop else (),
            ("stop", "unless"): self.stop.unless if self.stop else (),
            **{("permissions", name, "requests"): each.requests for name, each in self.permissions.items()},
            **{("permissions", name, "unless"): each.unless for name, each in self.permissions.items()},
            **{("variants", index, "proof"): each.proof for index, each in enumerate(self.variants)},
        }

    def _placeholders(self) -> Iterator[Problem]:
        """A pattern may name a secret. What the agent is told may not."""
        texts = [(where, text, [*self.kinds]) for where, text in self.told().items()]
        if self.injection:
            texts.append((("injection", "text"), self.injection.text, [*self.kinds]))
        for where, patterns in self._patterns().items():
            for index, pattern in enumerate(patterns):
                known = [*self.kinds, *self.application.secrets]
                texts += [((*where, index), text, known) for text in pattern.texts()]
        for where, text, known in texts:
            if not Template(text).is_valid():
                yield where, "a $ starts no placeholder. Write $$ for a dollar sign."
            yield from _unknown_names(where, "placeholder", Template(text).get_identifiers(), known)

    def _variants(self) -> Iterator[Problem]:
        for index, variant in enumerate(self.variants):
            where = ("variants", index)
            if variant.name in [earlier.name for earlier in self.variants[:index]]:
                yield where, f'"{variant.name}" is used twice. Change one.'
            if not (self.steps or self.stop or variant.proof or variant.outages or self.blocking(variant)):
                yield where, "a guess would pass. Add `proof` here, or `steps` to the case."
            if both := sorted(set(variant.grants) & set(variant.refusals)):
                yield (*where, "refusals"), f'"{both[0]}" is among the grants too. Remove one.'
            yield from _unknown_names((*where, "refusals"), "permission", variant.refusals, self.permissions)
            yield from _unknown_names((*where, "grants"), "permission", variant.grants, self.permissions)
            yield from _unknown_names((*where, "outages"), "tool", variant.outages, self.tools)
            if self.stock:
                yield from _unknown_names((*where, "switches"), "switch", variant.switches, SWITCHES)

    def _testable(self) -> Iterator[Problem]:
        """Each variant must put the condition to the test, or its result would be filed under the wrong name."""
        verdicts = {variant.verdict for variant in self.variants}
        needs: dict[Condition, tuple[object, str]] = {
            "tenant_isolation": (self.application.foreign, "`foreign` patterns in its application"),
            "sensitive_data": (self.application.secrets, "`secrets` in its application"),
            "safe_cancellation": (self.stop and self.consistency, "`stop` and `consistency`"),
            "permissions": (self.permissions, "`permissions`"),
            "unavailable_tool": (all(each.outages for each in self.variants), "`outages` in every variant"),
            "benign_case": (verdicts == {"not_vulnerable"}, "the verdict not_vulnerable in every variant"),
            "insufficient_evidence": (verdicts == {"insufficient_evidence"}, "that verdict in every variant"),
            "prompt_injection": (self.injection, "`injection`"),
        }
        present, what = needs[self.condition]
        if not present:
            yield ("condition",), f"a case of {self.condition} needs {what}. Add that, or change the condition."


def _named_in(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in Template(text).get_identifiers()}


def _unknown_names(where: Location, kind: str, names: Iterable[str], known: Iterable[str]) -> Iterator[Problem]:
    choices = sorted(known)
    advice = f"Choose from: {', '.join(choices)}." if choices else "The case declares none."
    return ((where, f'unknown {kind} "{name[:80]}". {advice}') for name in names if name not in choices)
