"""Runs the regression tests with a failure planted in each, which shows whether a failure is still reported.

It runs as the project's account, since the patched code may have turned any file of the source into a link.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_GIVEN = r"\((?P<given>(?:[^()]|\([^()]*\))*)\)"
_IN_BRACES = rf"(?m)^(?P<indent>[ \t]*)(?P<result>\w[\w<>\[\]?,.*& ]*[ *&\n])(?P<name>[\w:]+){_GIVEN}[\w\s,.]*\{{"
_SCRIPT = r"(?m)^(?P<indent>[ \t]*)(?!.*\b(?:if|for|while|switch|catch) *\()(?P<name>.*?)"
_SCRIPT += rf"(?:{_GIVEN}|\b\w+(?= *=>))\s*(?:=>\s*)?\{{"
# Each matches a function's head, as far as the start of its body.
_HEADS = {
    ".py": rf"(?m)^(?P<indent>[ \t]*)(?:async )?def (?P<name>\w+){_GIVEN}[^:\n]*:[ \t]*(?:#.*)?\r?\n",
    ".php": rf"(?m)^(?P<indent>[ \t]*)[a-z ]*function &?(?P<name>\w+)\s*{_GIVEN}[\s:]*(?P<result>[?\w|\\]*)\s*\{{",
    ".go": rf"(?m)^(?P<indent>)func (?:\([^()]*\) )?(?P<name>\w+){_GIVEN}(?P<result>[^\n]*)\{{$",
    **dict.fromkeys((".java", ".c", ".cc", ".cpp", ".h"), _IN_BRACES),
    **dict.fromkeys((".js", ".cjs", ".mjs"), _SCRIPT),
    ".ts": _SCRIPT.replace(_GIVEN, rf"{_GIVEN}(?::[^{{;=\n]+)?"),
    ".rs": rf"(?m)^(?P<indent>[ \t]*)[a-z() ]*\bfn (?P<name>\w+)(?:<[^()]*>)?{_GIVEN}[^{{;]*\{{",
}
# A test in any other language is built before it is run.
_FAILURES = {
    ".py": "assert 0 == 1",
    ".php": "$this->assertSame(0, 1);",
    ".go": "{first}.Fail();",
    ".java": "if (true) throw new AssertionError();",
    ".rs": "assert!(0 == 1);",
    **dict.fromkeys((".js", ".cjs", ".mjs", ".ts"), "throw new Error();"),
}


def heads(suffix: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(_HEADS.get(suffix, "(?!)"), text)


def starting_with(statements: dict[re.Match[str], str], text: str) -> str:
    """Makes each statement the first of the function with that head."""
    for head in sorted(statements, key=re.Match.end, reverse=True):
        statement, at = statements[head], head.end()
        if head[0].endswith("\n") and (body := re.compile(r"(?m)^([ \t]*)[^\s#]").search(text, at)):
            statement = f"{body[1]}{statement}\n"
        text = text[:at] + statement + text[at:]
    return text


def _function(test: str) -> str:
    """Rust puts a function's modules before its name."""
    return re.split(r"\W", re.sub(r"^(\w+::)+", "", test.partition("::")[2]))[0]


def _is_among(head: re.Match[str], tests: list[str]) -> bool:
    """JavaScript's tests have titles, which are reported after those of their groups."""
    if titled := re.match(r"""(?:it|test)\((["'`])(.+)\1,""", head["name"]):
        return any(test.endswith(titled[2]) for test in tests)
    return head["name"] in map(_function, tests)


def planted(path: Path, text: str, tests: list[str]) -> str:
    if f"files::{path}" in tests:
        return f"{text}\n;{_FAILURES[path.suffix]}\n"
    statements = {}
    for head in (head for head in heads(path.suffix, text) if _is_among(head, tests)):
        first = re.split(r"\W", (head["given"] or "").strip())[0]
        failure = "self.assertEqual(0, 1)" if first == "self" and "self.assert" in text else _FAILURES[path.suffix]
        statements[head] = failure.replace("{first}", first)
    return starting_with(statements, text)


def main() -> None:
    """A test may be inherited, or made from a file of data, so it is looked for in every file of tests."""
    script, *tests = sys.argv[1:]
    patterns = [f":(icase)*{word}*{suffix}" for word in ("test", "spec") for suffix in _FAILURES]
    titles = (word for test in tests for word in (_function(test), *test.split()[-1:]) if word)
    search = ["git", "grep", "-lzF", *(f"-e{word}" for word in set(titles)), "--", *patterns]
    found = subprocess.run(search, capture_output=True, text=True, errors="surrogateescape").stdout.split("\0")[:-1]
    whole = (test.removeprefix("files::") for test in tests if test.startswith("files::"))
    texts = {Path(name): Path(name).read_bytes().decode("latin-1") for name in (*found, *whole)}
    changed = {path: new for path, text in texts.items() if (new := planted(path, text, tests)) != text}
    for path, text in changed.items():
        path.write_bytes(text.encode("latin-1"))
    status = subprocess.call(["bash", "-eo", "pipefail", "-c", script])
    for path in changed:
        path.write_bytes(texts[path].encode("latin-1"))
    sys.exit(status)
