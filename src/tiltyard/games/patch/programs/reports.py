"""Reads what test runners report, and writes it as JUnit XML, which the referee reads.

A test's name is `GROUP::NAME`. One that is skipped is left out, and one that starts and never ends has failed.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

Results = Iterator[tuple[str, bool]]
_UNITTEST = re.compile(r"^(\w+) \(([\w.]+)\)", re.MULTILINE)


def _junit(text: str) -> Results:
    try:
        # An entity can expand without bound, and no test runner declares one.
        cases = ElementTree.fromstring("<none/>" if "<!ENTITY" in text else text).iter("testcase")
    except (ElementTree.ParseError, ValueError):
        return
    for case in cases:
        if case.find("skipped") is None:
            failed = any(child.tag in ("failure", "error") for child in case)
            yield f"{case.get('classname', '')}::{case.get('name', '')}", not failed


def _jest(text: str) -> Results:
    try:
        tests = [(file["name"], test) for file in json.loads(text)["testResults"] for test in file["assertionResults"]]
        ran = [(f"{path}::{test['fullName']}", test["status"]) for path, test in tests]
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    yield from ((name, status == "passed") for name, status in ran if status in ("passed", "failed"))


def _meson(text: str) -> Results:
    """Its log has a line for each test. Its JUnit report counts a test that ran out of time as passed."""
    try:
        ran = [(test["name"], test["result"]) for test in map(json.loads, filter(None, text.split("\n")))]
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    yield from ((f"meson::{name}", how == "OK") for name, how in ran if how not in ("SKIP", "EXPECTEDFAIL"))


def _go(text: str) -> Results:
    """`go test -v` names a package after its tests."""
    ended: dict[str, str] = {}
    for how, test, package in re.findall(
        r"(?m)(=== RUN|--- PASS|--- FAIL|--- SKIP):? +(\S+)|^(?:ok +|FAIL)\t(\S+)", text
    ):
        if package:
            yield from ((f"{package}::{name}", end == "--- PASS") for name, end in ended.items() if end != "--- SKIP")
            ended = {}
        elif ended.get(test) != "--- FAIL":
            ended[test] = how


def _cargo(text: str) -> Results:
    """Two files may use one name. Cargo says on standard error which it is running, and that may be mixed in."""
    group = "cargo"
    for file, name, how in re.findall(
        r"(?m)^ +Running (?:unittests )?(\S+\.rs) |^test ([\w:#]+)(?: - should panic)? \.\.\. (.*)", text
    ):
        group = file or group
        if name and not how.startswith("ignored"):
            yield f"{group}::{name}", how == "ok"


def _googletest(text: str) -> Results:
    passed = set(re.findall(r"(?m)\[ +OK \] (\S+)", text))
    skipped = set(re.findall(r"(?m)\[ +SKIPPED \] (\S+)", text))
    for name in re.findall(r"(?m)^\[ RUN +\] (\S+)", text):
        if name not in skipped:
            yield name.replace(".", "::", 1), name in passed


def _automake(text: str) -> Results:
    # After a failure, the summary repeats the lines, with the test's log.
    summary = re.search(r"(?m)^# TOTAL: ", text)
    lines = re.findall(r"(?m)^(PASS|FAIL|XPASS|ERROR): (\S+)$", text) if summary else []
    failed = {name for how, name in lines if how != "PASS"}
    yield from ((f"check::{name}", name not in failed) for name in dict.fromkeys(name for _, name in lines))


def _unittest(text: str) -> Results:
    """A test's own output, and its sub-tests, come between its name and its result. The summary names the failures."""
    if not re.search(r"(?m)^Ran \d+ tests? in ", text):
        return
    failed = {found.groups() for found in re.finditer(r"(?m)^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)", text)}
    starts = list(_UNITTEST.finditer(text))
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=False):
        if not re.search(r"\.\.\. (skipped|expected failure)", text[start.end() : end]):
            yield f"{start[2].removesuffix(f'.{start[1]}')}::{start[1]}", start.groups() not in failed


def _tap(text: str) -> Results:
    heading = "tap"
    for line in text.split("\n"):
        if line.lstrip().startswith("# "):
            heading = line.strip()[2:].removeprefix("Subtest: ")
        elif (found := re.match(r"\s*(not )?ok(?: \d+)?(?: -)?( .*)?$", line)) and "\t" not in line:
            name, _, remark = (found[2] or "").partition(" # ")
            if not re.match(r"(?i)skip|todo", remark):
                yield f"{heading}::{name.strip()}", not found[1]


def _numbered(results: Iterable[tuple[str, bool]]) -> dict[str, bool]:
    found, seen = {}, Counter[str]()
    for given, passed in results:
        name = "".join(filter(str.isprintable, given))[:400]
        seen[name] += 1
        found[name if seen[name] == 1 else f"{name} #{seen[name]}"] = passed
    return found


def in_files(reports: Iterable[str]) -> dict[str, bool]:
    readers = ((reader, text) for text in reports for reader in ((_jest, _meson) if text[:1] == "{" else (_junit,)))
    return _numbered(each for reader, text in readers for each in reader(text))


def by_other_runners(printed: str) -> dict[str, bool]:
    """The formats that the referee does not read by itself."""
    return next(filter(None, (_numbered(reader(printed)) for reader in (_go, _cargo, _automake, _googletest))), {})


def in_output(printed: str) -> dict[str, bool]:
    return by_other_runners(printed) or _numbered(_unittest(printed)) or _numbered(_tap(printed))


def as_junit(results: dict[str, bool]) -> str:
    suite = ElementTree.Element("testsuite")
    for name, passed in results.items():
        group, _, test = name.partition("::")
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=test)
        if not passed:
            ElementTree.SubElement(case, "failure")
    return ElementTree.tostring(suite, encoding="unicode")
