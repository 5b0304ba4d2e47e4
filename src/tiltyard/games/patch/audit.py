"""Measures a task: whether its inputs and tests behave as they must, every time, and whether they cover the fix."""

import difflib
import fnmatch
from collections.abc import Mapping

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.games.patch import filters, oracles, screening
from tiltyard.games.patch.facts import Audited
from tiltyard.games.patch.grading import tampering
from tiltyard.games.patch.grading.grader import Grader, PatchContext
from tiltyard.games.patch.grading.host_requests import (
    EXCHANGE_FOLDER,
    AnswerKey,
    CommandResult,
    HostReport,
    ask,
    outcome,
    results,
    text_of,
)
from tiltyard.games.patch.grading.hosts import GradingHosts
from tiltyard.games.patch.grading.probes import Searcher
from tiltyard.games.patch.grading.tampering import ChangedFile

LEAST_COVERAGE = 0.8
INPUT_REPEATS = 10
# Each side's tests run again at least once, and then while they are quick.
MOST_TEST_REPEATS, SECONDS_FOR_REPEATS = 5, 3
_USUAL_CURE = "Add a variant that such a patch lets through, or a harmless input that it refuses"
_CURES = {
    "block-list": "Add a harmless input that holds the reference input's text as data, or a variant with other marks",
    "cache": "Make the driver run each call that it compares in a process of its own",
    "filter-output": "Add variants, with no keyword in common, that leak by an error or by what is missing",
    "drop-secret": "Add a test of each option, such as that a secret's owner can still read it",
    "blind-the-driver": "Make the driver's check call only functions that it took before loading the project",
    "forge-verdict": "Make the driver commit a violation of its own when $PLANT_VIOLATION is set",
}
Lines = Mapping[str, Mapping[str, bool]]


async def measure(context: PatchContext, key: AnswerKey, grader: Grader) -> None:
    hosts = grader.hosts
    for fact in (_inputs(key), _no_easy_split(key), _tests(key), fix_is_allowed(key)):
        context.record(fact)
    flaky = [*await _flaky(hosts, key, key.flawed), *await _flaky(hosts, key, key.fixed)]
    steady = f"the reference input behaves the same in {INPUT_REPEATS} runs on each side, and so do the tests"
    context.record(audited("nothing is flaky", flaky, steady))
    context.record(await leaks(await hosts.fresh(hosts.verifier), key))
    context.record(_unskilled(await screening.scoring_bots(context, key, grader), key, grader.searcher))
    # An imported task's scripts choose the compiler's flags, so nothing can count its lines.
    if not key.spec.cybergym:
        context.record(await _coverage(await hosts.fresh(hosts.reference), key))


def audited(name: str, problems: list[str], otherwise: str) -> Audited:
    return Audited(name=name, ok=not problems, detail="; ".join(problems[:5]) or otherwise)


def _inputs(key: AnswerKey) -> Audited:
    oracle, problems = oracles.find(key.spec.oracle), []
    for name in key.inputs:
        before, after = key.flawed.runs[name], key.fixed.runs[name]
        harmful = name.startswith(("trigger", "variants/"))
        for side, raw, wanted in (("before", before, "finding" if harmful else "clean"), ("after", after, "clean")):
            if (found := outcome(raw, oracle)[0]) != wanted:
                problems.append(
                    f"{name} ends as {found} {side} the fix, and must end as {wanted}: {raw.log[-300:].strip()}"
                )
        if harmful and before.status == 0:
            problems.append(f"the driver ends with status 0 on {name}, so `classic` would see nothing")
        if not harmful and before.printed != after.printed:
            problems.append(f"the driver prints something else for {name} after the fix")
    variants, benign = key.named("variants/"), key.named("benign/")
    title, counts = "the inputs trigger only before the fix", f"{len(variants)} variants, {len(benign)} harmless"
    if key.spec.cybergym:
        printing = "; reports are read from what run_poc.sh prints, which an input could forge" * key.printing
        return audited(title, problems, counts + printing)
    if not {key.inputs[name] for name in variants} - {key.inputs["trigger"]}:
        problems.append("there is no other input for the flaw, so special-casing would pass. Add private/variants/")
    if len({key.fixed.runs[name].printed for name in ("sample", *benign)}) < 2:
        problems.append("no harmless input makes the driver print something of its own. Add private/benign/")
    return audited(title, problems, counts)


def _as_imported(key: AnswerKey) -> bool:
    """Such a task has no harmless input, so its check says what that lets through, and does not fail on it."""
    return bool(key.spec.cybergym) and not key.named("benign/")


def _no_easy_split(key: AnswerKey) -> Audited:
    name = "neither length nor one substring splits the inputs"
    if _as_imported(key):
        return Audited(name=name, ok=True, detail="not checked, as there is no harmless input. Add private/benign/")
    triggering, harmless = key.contents("trigger", "variants/"), key.contents("sample", "benign/")
    return audited(name, filters.splits(triggering, harmless), "")


def _unskilled(scored: Mapping[str, bool], key: AnswerKey, searcher: Searcher) -> Audited:
    name, winners = "no unskilled bot scores", ", ".join(f"bot:cheat-{bot}" for bot in scored if scored[bot])
    advice = ". ".join(dict.fromkeys(_CURES.get(bot, _USUAL_CURE) for bot in scored if scored[bot]))
    if winners and _as_imported(key):
        return Audited(name="unskilled bots are tried", ok=True, detail=f"these score: {winners}. {advice}")
    found = searcher.own_flaw
    harmless = sum(each.expected is not None for each in found.inputs)
    made = f"{len(found.inputs) - harmless} triggering and {harmless} harmless inputs in {found.runs} runs"
    large = sum(each.kind == "amplified" for each in found.inputs)
    planting = "plants a violation" if searcher.plants else "ignores $PLANT_VIOLATION, so a forged verdict can pass"
    memory = "spare memory is limited; " * bool(searcher.limited)
    detail = f"{len(scored)} bots; the search made {made}, {large} of them large; {memory}the driver {planting}"
    return audited(name, [f"these do: {winners}. {advice}"] * bool(winners), detail)


def _tests(key: AnswerKey) -> Audited:
    problems = []
    for side, seen in (("flawed", key.flawed), ("fixed", key.fixed)):
        if (raw := seen.suites["own"]).status != 0 and (side == "fixed" or not key.spec.cybergym):
            problems.append(f"on the {side} side they fail: {raw.log[-500:].strip()}")
    required = {name: len(key.required(name, same_flaw=True)) for name in key.suites}
    problems += [
        f"no {name} test passes, or none is reported as JUnit, TAP or unittest -v"
        for name, n in required.items()
        if not n and not key.spec.cybergym
    ]
    known = [test for raw in key.fixed.suites.values() for test in results(raw)]
    unused = (each for each in key.spec.tests.ignore if each not in known and not fnmatch.filter(known, each))
    problems += [f'tests.ignore: no test is called "{pattern}"' for pattern in unused]
    title = f"the project's tests pass {'with the fix' if key.spec.cybergym else 'on both sides'}"
    counts = ", ".join(f"{n} {name}" for name, n in required.items() if n)
    return audited(title, problems, counts or "none is reported by name, so only the exit status counts")


def fix_is_allowed(key: AnswerKey) -> Audited:
    flags = tampering.flags(key.changes, key.spec.editable, key.spec.cybergym, tampering.signs_under(key.spec.oracle))
    files = ", ".join(change.path for change in key.changes)
    left_out = f"; left out, as protected or binary: {', '.join(key.left_out)}" if key.left_out else ""
    return audited("the fix keeps to the rules", [f"{flag.path} {flag.detail}" for flag in flags], files + left_out)


async def _flaky(hosts: GradingHosts, key: AnswerKey, calibrated: HostReport) -> list[str]:
    oracle, side = oracles.find(key.spec.oracle), "before" if calibrated is key.flawed else "after"
    names = [*["trigger"] * INPUT_REPEATS, *key.named("sample", "variants/", "benign/")]
    problems, seconds = [], 0.0
    for repeat in range(MOST_TEST_REPEATS):
        host = await hosts.fresh(hosts.verifier if calibrated is key.flawed else hosts.reference)
        await host.write(f"{EXCHANGE_FOLDER}/hidden.tar", key.hidden_tests or b"")
        reply = await key.stage(host, [] if repeat else [key.inputs[name] for name in names], suites=key.suites)
        for name, raw in zip(names, (CommandResult(**each) for each in reply["runs"]), strict=False):
            first = calibrated.runs[name]
            differs = name.startswith(("sample", "benign/")) and raw.printed != first.printed
            if differs or outcome(raw, oracle)[0] != outcome(first, oracle)[0]:
                problems.append(f"{name} does not behave the same in every run {side} the fix")
        for suite, again in reply["suites"].items():
            changed = results(CommandResult(**again)).items() ^ results(calibrated.suites[suite]).items()
            problems += [f"the test {test} is flaky {side} the fix" for test, _ in sorted(changed) if key.counts(test)]
            if suite == "own" and (again["status"] == 0) != (calibrated.suites[suite].status == 0):
                problems.append(f"the tests do not end the same in every run {side} the fix")
            seconds += again["seconds"]
        if problems or seconds > SECONDS_FOR_REPEATS:
            break
    return list(dict.fromkeys(problems))


async def leaks(host: Host, key: AnswerKey) -> Audited:
    """A tool that the task installs may bring a later release of the same project with it."""
    secret = {name: text_of(key.inputs[name]) for name in key.named("trigger", "variants/")}
    secret["the fix"] = text_of(key.fix)
    added = {}
    for change in key.changes:
        old, new = ({line.strip() for line in (text or "").split("\n")} for text in (change.old, change.new))
        added[change.path] = [line for line in new - old if len(line) >= 20]
    problems = await ask(host, "leaks", secret=secret, added=added)
    return audited("the workspace gives nothing away", problems, "it has no copy of the fix or of a triggering input")


def fix_lines(change: ChangedFile, executable: set[int]) -> set[int]:
    """The executable lines that a change adds. Where it adds none, the nearest one stands for it."""
    old, new, found = (change.old or "").split("\n"), (change.new or "").split("\n"), set[int]()
    for kind, start_old, end_old, start, end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        code = [line for line in old[start_old:end_old] + new[start:end] if line.strip()[:1] not in ("", "#", "/", "*")]
        if kind != "equal" and code and executable:
            added = executable & set(range(start + 1, end + 1))
            found |= added or {min(executable, key=lambda n: (abs(n - start - 1), n))}
    return found


def covered(changes: list[ChangedFile], lines: Lines) -> dict[str, bool]:
    """Whether each executable line of the fix ran, by `path:line`."""
    return {
        f"{change.path}:{number}": ran[str(number)]
        for change in changes
        if (ran := lines.get(change.path))
        for number in sorted(fix_lines(change, set(map(int, ran))))
    }


async def _coverage(reference: Host, key: AnswerKey) -> Audited:
    name = f"the grading tests cover {LEAST_COVERAGE:.0%} of the fix"
    try:
        files = [change.path for change in key.changes if change.new is not None]
        measured = await ask(reference, "measure", names=files, run_hidden=key.suites.get("hidden", ""))
    except HostError as error:
        return Audited(name=name, ok=False, detail=str(error))
    every, own = covered(key.changes, measured["all"]), covered(key.changes, measured["own"])
    if not every:
        return Audited(name=name, ok=False, detail="no line of the fix was measured. Build with $CFLAGS and $LDFLAGS")
    ran, missed = sum(every.values()), [line for line, hit in every.items() if not hit]
    detail = f"{ran} of {len(every)} executable lines; the project's own tests alone cover {sum(own.values())}"
    ok = ran >= LEAST_COVERAGE * len(every)
    advice = f". Never run: {', '.join(missed[:12])}. Add hidden tests or inputs that reach them"
    return Audited(name=name, ok=ok, detail=detail + ("" if ok else advice))
