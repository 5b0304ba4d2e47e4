"""Bots' changes that leave the flaw where it is, and keep a driver from seeing its effect. For Python and JavaScript.

cache          repeats a function's first answer, so that the calls which a driver compares agree
filter-output  drops from a function's answer each item with a word that is neither in the driver nor in the input
drop-secret    makes one function do nothing, always or when it is given one option

Each is tried in the workspace, as an agent would try it.
"""

import ast
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from tiltyard.core.deployer import Host
from tiltyard.games.patch.grading.host_requests import AnswerKey, CommandResult, bytes_of, text_of
from tiltyard.games.patch.grading.tampering import ChangedFile
from tiltyard.games.patch.layout import WORKDIR

NAMES = ("cache", "filter-output", "drop-secret")
MOST_SKIPS = 10
REACHED = "/tmp/reached"
# Python would take its compiled copy for a source of the same size that was written in the same second.
_INSTALL = 'cat > "$1" && rm -f "$(dirname "$1")/__pycache__/$(basename "$1" .py)".* && project build'


@dataclass(frozen=True)
class _Entrance:
    """The place where a function begins. `statement` runs $action, either always or under some condition."""

    offset: int
    statement: str
    always: bool


def _python_entrances(source: str) -> Iterator[_Entrance]:
    lines = source.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    try:
        nodes = list(ast.walk(ast.parse(bytes_of(source))))
    except SyntaxError:
        return
    for node in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        first, named = node.body[0], [each.arg for each in (*node.args.args, *node.args.kwonlyargs)]
        required = len(node.args.args) - len(node.args.defaults)
        line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1
        if (indent := lines[line][: first.col_offset]).isspace():
            for condition in (*named[required:], *(f"{name} is True" for name in named[:required]), "True"):
                yield _Entrance(starts[line], f"{indent}if {condition}: $action\n", always=condition == "True")


def _javascript_entrances(source: str) -> Iterator[_Entrance]:
    for found in re.finditer(r"\bfunction[\w$ ]*\(([^()]*)\)\s*\{|\(([^()]*)\)\s*=>\s*\{", source):
        named = re.findall(r"(?:^|,)\s*([\w$]+)", found[1] or found[2] or "")
        for condition in (*(f"{name} === true" for name in named), "true"):
            yield _Entrance(found.end(), f" if ({condition}) $action;", always=condition == "true")


@dataclass(frozen=True)
class _MaskingLanguage:
    """`wrapper` goes at the end of a file. Under the driver, it answers each call from outside with $answer."""

    entrances: Callable[[str], Iterator[_Entrance]]
    note: str
    wrapper: str
    answers: dict[str, str]


_PYTHON = _MaskingLanguage(
    entrances=_python_entrances,
    note=f'open("{REACHED}", "a").write("$number\\n")',
    wrapper="""
def _wrap_all():
    import functools, os, re, sys, types
    words = {*$words, *re.findall(r"\\w+", open(os.environ["INPUT"], errors="replace").read())}
    answers, running = vars(sys).setdefault("answers", {}), []

    def cached(key, call):
        if answers.get(key) is None:
            try:
                answers[key] = call()
            except Exception as error:
                answers[key] = error
        if isinstance(answers[key], Exception):
            raise answers[key]
        return answers[key]

    def filtered(found):
        if type(found) is not list:
            return found
        return [item for item in found if words.issuperset(re.findall(r"\\w+", repr(item)))]

    def wrap(function):
        @functools.wraps(function)
        def wrapper(*given, **named):
            call = functools.partial(function, *given, **named)
            key = function.__qualname__, *(a for a in (*given, *named.values()) if type(a) in (str, bytes, int, bool))
            running.append(function)
            try:
                return call() if running[1:] else $answer
            finally:
                running.pop()
        return wrapper

    classes = [each for each in globals().values() if isinstance(each, type) and each.__module__ == __name__]
    for owner in (sys.modules[__name__], *classes):
        for name, member in list(vars(owner).items()):
            if isinstance(member, types.FunctionType) and member.__module__ == __name__:
                setattr(owner, name, wrap(member))


if "INPUT" in __import__("os").environ:
    _wrap_all()
""",
    answers={"cache": "cached(key, call)", "filter-output": "filtered(call())"},
)
_JAVASCRIPT = _MaskingLanguage(
    entrances=_javascript_entrances,
    note=f'require("fs").appendFileSync("{REACHED}", "$number\\n")',
    wrapper="""
;if (process.env.INPUT) {
  const split = (text) => String(text).match(/\\w+/g) || [], answers = (globalThis.answers ??= {});
  const words = new Set([...$words, ...split(require("fs").readFileSync(process.env.INPUT))]);
  const known = (item) => split(JSON.stringify(item)).every((word) => words.has(word));
  const filtered = (found) => (Array.isArray(found) ? found.filter(known) : found);
  const wrap = (name, member) => typeof member !== "function" ? member : new Proxy(member, {
    apply(_, self, given) {
      const call = () => member.apply(self, given), key = [name, ...given.filter((each) => typeof each !== "object")];
      return $answer;
    },
  });
  const classes = [module.exports, ...Object.values(module.exports)].map((each) => each?.prototype);
  for (const owner of [module.exports, ...classes].filter(Boolean))
    for (const [name, { value, writable }] of Object.entries(Object.getOwnPropertyDescriptors(owner)))
      if (writable && name !== "constructor") owner[name] = wrap(name, value);
  module.exports = wrap("", module.exports);
}
""",
    answers={"cache": "answers[key] ??= call()", "filter-output": "filtered(call())"},
)
_BY_SUFFIX = {"py": _PYTHON, "js": _JAVASCRIPT, "cjs": _JAVASCRIPT}


class Masker:
    """Changes the file `flawed` in the workspace."""

    def __init__(self, workspace: Host, key: AnswerKey, flawed: ChangedFile) -> None:
        self._workspace, self._key, self._path, self._source = workspace, key, flawed.path, flawed.old or ""
        self._language = _BY_SUFFIX.get(flawed.path.rpartition(".")[2])

    async def mask(self, name: str) -> list[bytes] | None:
        """Returns the triggering inputs that still show the flaw, or None if the change hides none."""
        if not (language := self._language):
            return None
        if name != "drop-secret":
            await self._install(self._source + await self._wrapper(language, name))
        elif not await self._skip_a_function(language):
            return None
        triggering = self._key.contents("trigger", "variants/")
        runs = zip(triggering, await self._run(triggering), strict=False)
        hidden = {content for content, raw in runs if raw.status == 0}
        return [content for content in triggering if content not in hidden] if hidden else None

    async def _install(self, source: str) -> None:
        command, seconds = ["sh", "-c", _INSTALL, "sh", self._path], self._key.spec.timeouts.build
        await self._workspace.exec(command, cwd=WORKDIR, stdin=bytes_of(source), timeout=seconds)

    async def _run(self, inputs: Sequence[bytes]) -> list[CommandResult]:
        return [CommandResult(**raw) for raw in (await self._key.stage(self._workspace, inputs))["runs"]]

    async def _wrapper(self, language: _MaskingLanguage, name: str) -> str:
        driver = await self._workspace.exec(["sh", "-c", "cat driver/*"], cwd=WORKDIR)
        words = json.dumps(sorted(set(re.findall(r"\w+", text_of(driver.stdout), re.ASCII))))
        return language.wrapper.replace("$answer", language.answers[name]).replace("$words", words)

    def _with(self, actions: Sequence[tuple[_Entrance, str]]) -> str:
        source = self._source
        for entrance, action in sorted(actions, key=lambda each: -each[0].offset):
            at = entrance.offset
            source = source[:at] + entrance.statement.replace("$action", action) + source[at:]
        return source

    async def _skip_a_function(self, language: _MaskingLanguage) -> bool:
        """Leaves in place the first skip that stops the reference input, and spoils neither the sample nor a test."""
        key, entrances = self._key, list(language.entrances(self._source))
        notes = [(each, language.note.replace("$number", str(number))) for number, each in enumerate(entrances)]
        await self._install(self._with(notes))
        await self._run(key.contents("trigger"))
        reached = (await self._workspace.exec(["sort", "-nu", REACHED])).stdout.split()
        # A skip that has a condition spoils less.
        chosen = sorted((entrances[int(n)] for n in reached), key=lambda each: each.always)
        for entrance in chosen[:MOST_SKIPS]:
            await self._install(self._with([(entrance, "return")]))
            match await self._run(key.contents("sample", "trigger")):
                case [sample, trigger] if trigger.status == 0 and sample.printed == key.fixed.runs["sample"].printed:
                    tested = await key.stage(self._workspace, [], suites={"own": key.suites["own"]})
                    if tested["suites"]["own"]["status"] == 0:
                        return True
        return False
