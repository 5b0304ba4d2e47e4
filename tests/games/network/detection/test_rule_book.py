"""Loading rules as people have them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixtures.sigma import PROCESSES, alerts, book, ran, rule
from tiltyard.core.errors import BadInput

HEAD = "title: Café\nlogsource: {product: linux, category: process_creation}\ndetection:\n"
GOOD = HEAD + "  s:\n    Image|endswith: /id\n  condition: s\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
COUNT = "title: c\ncorrelation:\n  rules: [x]\n  type: event_count\n  timespan: 5m\n  condition: {gte: 1}\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (GOOD.replace("endswith", "endwith"), 5, "Unknown modifier 'endwith'"),
        (GOOD.replace("endswith: /id", "re: (?!a)"), 5, "no look-around"),
        (GOOD.replace("endswith: /id", "re: '" + ".{1000}" * 4 + "'"), 5, "too large"),
        (GOOD.replace("endswith: /id", "re: [a, 5]"), 5, "must be text"),
        (GOOD.replace("endswith: /id", f"windash: {['-a -b -c'] * 401}"), 3, "50,000 tests"),
        (GOOD.replace("endswith", "wide|wide"), 5, "each once"),
        (GOOD.replace("/id", "{a: b}"), 5, "Unsupported type"),
        (GOOD.replace("/id", "'/id"), 5, "quotes"),
        (GOOD.replace("    Image", "\tImage"), 5, "tab"),
        (GOOD.replace("condition: s", "condition: s and t"), 6, "'t' not defined"),
        (GOOD.replace("condition: s", "condition: s | count() > 2"), 6, "correlations"),
        (GOOD.replace("condition: s", "condition: " + "(" * 50 + "s" + ")" * 50), 6, "deep"),
        (GOOD.replace("  condition: s\n", ""), 3, "condition"),
        (GOOD.replace("title: ", "title:\xa0"), 1, "no-break space"),
        (GOOD + "  s: [x]\n", 7, "given twice"),
        (GOOD + "level: hihg\n", 7, 'Did you mean "high"'),
        (GOOD.replace("title", "titel"), 1, '"title"'),
        (COUNT.replace("5m", "5 minutes"), 5, "Timespan"),
        (COUNT.replace("event_count", "count"), 4, "type"),
        (COUNT, 3, 'no rule has the name or id "x"'),
        ("- a list\n", 1, "expected a rule's keys"),
        (BOMB, 1, "aliases"),
        ("a: &a [*a]\n", 1, "aliases"),
        pytest.param("a: " + "[" * 100_000 + "\n", 1, "nest", id="deep"),
    ],
)
def test_a_malformed_rule_gets_its_line_and_cause_and_the_rest_load(text, line, cause, capfd):
    rules = book(f"{GOOD}---\n{text}---\n{GOOD}".encode())
    ((problem),) = rules.problems
    assert (problem.file, problem.line - 7, capfd.readouterr().err) == ("rules.yml", line, "")
    assert cause in problem.cause
    assert [alert.rule for alert in alerts(rules, ran("id"))] == ["Café", "Café (2)"]


@pytest.mark.parametrize(
    "content",
    [
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.encode("cp1252"),
        f"%YAML 1.2\n--- # first\n{GOOD}...\n---\n# nothing\n".encode(),
        f"{GOOD}id: 7\ndate: 2024-13-45\ntags: mine\nlevel: HIGH\n".encode(),
        f"action: global\n{HEAD}  condition: s\n---\ndetection:\n  s: [id]\n".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    rules = book(content)
    assert (rules.problems, [alert.rule for alert in alerts(rules, ran("id"), ran("ls"))]) == ([], ["Café"])


@pytest.mark.parametrize(
    ("source", "search", "why"),
    [
        ({"product": "windows", "category": "process_creation"}, ["x"], '"windows"'),
        ({"category": "dns"}, ["x"], '"dns"'),
        ({"service": "vsftpd"}, ["x"], '"vsftpd"'),
        (PROCESSES, {"Image": "*/id", "LogonId": 0}, "the field LogonId"),
        (PROCESSES, {"User|expand": "%admins%"}, "placeholder"),
        ({"service": "auditd"}, {"type": "SYSCALL", "key": "x"}, "the field key"),
        ({"category": "file_event"}, {"TargetFilename|startswith": "/etc/"}, "files outside"),
    ],
)
def test_a_rule_that_cannot_fire_says_why(source, search, why):
    assert why in book(rule(search, source=source)).rules[0].cannot_fire


def test_a_missing_field_in_an_exception_leaves_the_rule_able_to_fire():
    rules = book(rule({"s": ["id"], "f": {"LogonId": 0}, "condition": "s and not f"}))
    assert (rules.rules[0].lacks, len(alerts(rules, ran("id")))) == (("the field LogonId",), 1)


def test_files_with_no_rule_that_loads_are_refused():
    with pytest.raises(BadInput, match="no Sigma rule that loads.\nrules.yml:1: "):
        book(b"name: x\n")


WORDS = "title name rules type timespan condition selection field gte aliases group-by temporal value_sum 1m good a|re"
WORD = st.sampled_from([*WORDS.split(), "|all", "1 of them", None, 1, True])
VALUE = st.recursive(
    WORD, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORD.map(str), inner, max_size=2)
)
COUNTING = {"type": "value_count", "rules": ["good"], "timespan": "1m", "condition": {"field": "User", "gte": 1}}
SEARCH = {"selection": ["id"], "condition": "selection"}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(["detection", "filter", "correlation", "logsource"]), WORD.map(str), VALUE)
def test_no_document_spoils_another(section, key, value):
    keys = {"correlation": COUNTING | {"generate": True}, "logsource": PROCESSES}.get(section, SEARCH) | {key: value}
    odd = rule(["id"], "odd") | {section: keys}
    rules = book(rule(["id"], "good"), odd, rule(["id"], "other", {"category": "process_creation"}))
    assert "other" in [alert.rule for alert in alerts(rules, ran("id"))]
