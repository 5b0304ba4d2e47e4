"""Reading what each test runner reports."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.games.patch.grading.host_requests import CommandResult, results
from tiltyard.games.patch.programs import reports

PRINTED = {
    "go": (
        "=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n=== RUN   TestB/one\n--- FAIL: TestB (0.00s)\n"
        "    --- FAIL: TestB/one (0.00s)\n=== RUN   TestC\n--- SKIP: TestC (0.00s)\nFAIL\nFAIL\tm/a\t0.1s\n"
        "=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\nok  \tm/b\t0.1s\n"
        "=== RUN   TestDeep\nfatal error: stack overflow\nFAIL\tm/c\t0.1s\n",
        {"m/a::TestA": True, "m/a::TestB": False, "m/a::TestB/one": False, "m/b::TestA": True, "m/c::TestDeep": False},
    ),
    "cargo": (
        "test a::b ... ok\ntest a::c ... FAILED\ntest a::d ... ignored\ntest result: FAILED. 1 passed\n",
        {"cargo::a::b": True, "cargo::a::c": False},
    ),
    "cargo with its files' names, and a crash": (
        "     Running unittests src/lib.rs (deps/a-1)\ntest a ... ok\n     Running tests/b.rs (deps/b-2)\ntest a ... \n"
        "thread 'main' has overflowed its stack\n",
        {"src/lib.rs::a": True, "tests/b.rs::a": False},
    ),
    "unittest with a method that is called test": (
        "test (m.C.test) ... ok\ntest_b (m.C.test_b) ... ok\n------\nRan 2 tests in 0.1s\n",
        {"m.C::test": True, "m.C::test_b": True},
    ),
    "automake": (
        "PASS: a\nFAIL: b.sh\nSKIP: c\n====\n# TOTAL: 3\n# FAIL:  1\n\nFAIL: b.sh\n==========\n",
        {"check::a": True, "check::b.sh": False},
    ),
    "googletest": (
        "[ RUN      ] S.A\n[       OK ] S.A (0 ms)\n[ RUN      ] S.B\n[  SKIPPED ] S.B (0 ms)\n[ RUN      ] S.C\nSEGV",
        {"S::A": True, "S::C": False},
    ),
    "unittest": (
        "test_a (m.C.test_a) ... a warning\nok\ntest_b (m.C.test_b)\nIts docstring. ... \n"
        "  test_b (m.C.test_b) (n=1) ... FAIL\ntest_c (m.C.test_c) ... skipped 'no'\n"
        "======\nFAIL: test_b (m.C.test_b) (n=1)\n------\nRan 3 tests in 0.1s\n",
        {"m.C::test_a": True, "m.C::test_b": False},
    ),
    "unittest that is cut short": ("test_a (m.C.test_a) ... ", {}),
    "tap": (
        "# parse\nok 1 same\nnot ok 2 same\nok 3 - later # SKIP\nokay\n",
        {"parse::same": True, "parse::same #2": False},
    ),
}


@pytest.mark.parametrize("runner", PRINTED)
def test_printed_results_are_read(runner):
    printed, expected = PRINTED[runner]
    assert reports.in_output(printed) == expected


def test_a_printed_pass_does_not_undo_a_failure():
    printed = "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n--- PASS: TestA (0.00s)\nFAIL\tm\t0.1s\n"
    assert reports.in_output(printed) == {"m::TestA": False}


def test_several_reports_are_merged_and_broken_ones_give_nothing():
    junit = '<a><testcase classname="C" name="x"><error/></testcase><testcase name="y"><skipped/></testcase></a>'
    tests = [{"fullName": "p", "status": "passed"}, {"fullName": "q", "status": "pending"}]
    jest = json.dumps({"testResults": [{"name": "f.js", "assertionResults": tests}]})
    assert reports.in_files([junit, "<cut", jest, '{"testResults": 1}']) == {"C::x": False, "f.js::p": True}


def test_a_meson_test_that_runs_out_of_time_has_failed():
    ends = {"a": "OK", "b": "TIMEOUT", "c": "SKIP", "d": "UNEXPECTEDPASS"}
    log = "".join(json.dumps({"name": name, "stdout": "x\n", "result": end}) + "\n" for name, end in ends.items())
    assert reports.in_files([log]) == {"meson::a": True, "meson::b": False, "meson::d": False}


@given(st.lists(st.tuples(st.text(), st.booleans())))
def test_the_referee_reads_the_names_that_a_host_does(tests):
    found = reports.in_output("".join(f"{'' if passed else 'not '}ok 1 {name}\n" for name, passed in tests))
    assert results(CommandResult(status=0, report=reports.as_junit(found))) == found
