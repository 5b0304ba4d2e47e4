import pytest

from tests.fixtures.sigma import alerts, book, connected, ran, rule

INPUTS = [rule({"process.name": name}, name) for name in "abc"]
NUMBER = {"field": "process.args.1"}


def correlation(kind, rules, condition=None, name="r", **keys):
    section = {"type": kind, "rules": list(rules), "group-by": ["User"], "timespan": "3s", **keys}
    return {"title": name, "name": name, "correlation": section | ({"condition": condition} if condition else {})}


def cited(rules, commands):
    """One a second. A capital letter is another user's."""
    records = [ran(each.lower(), "ci" if each.isupper() else "app") for each in commands.split(",")]
    return [alert.records for alert in alerts(rules, *records) if alert.rule == "r"]


@pytest.mark.parametrize(
    ("kind", "rules", "condition", "commands", "expected"),
    [
        ("event_count", "a", {"gte": 2}, "a,A,a,a,x,x,x,a,a", [(1, 3), (8, 9)]),
        ("event_count", "ab", {"gt": 2}, "a,b,a", [(1, 2, 3)]),
        ("event_count", "a", {"lt": 2}, "a,A,a,x,x,x", [(2,)]),
        ("event_count", "a", {"gt": 1, "lte": 2}, "a,a,a,x,a,a,x,x,x", [(5, 6)]),
        ("value_count", "a", NUMBER | {"gte": 2}, "a 1,a 1,a,a 2", [(1, 2, 4)]),
        ("value_sum", "a", NUMBER | {"gt": 10}, "a 5,a 5,a nan,a 1", [(1, 2, 4)]),
        ("value_avg", "a", NUMBER | {"gte": 5}, "a 1,a 8,a 6", [(1, 2, 3)]),
        ("value_median", "a", NUMBER | {"gte": 6}, "a 1,a 9,a 6", [(1, 2, 3)]),
        ("value_percentile", "a", NUMBER | {"gte": 9, "percentile": 90}, "a 1,a 8,a 10", [(1, 2, 3)]),
        ("temporal", "ab", None, "b,A,b,a,x,a,x,x,x,b", [(3, 4)]),
        ("temporal", "abc", {"gte": 2}, "c,a", [(1, 2)]),
        ("temporal_ordered", "ab", None, "b,a,x,b", [(2, 4)]),
        ("temporal_ordered", "abc", None, "a,c,b,x,x,x", []),
        ("temporal", "abc", "a and (b or c)", "b,c,a", [(1, 2, 3)]),
        ("temporal", "ab", "a and not b", "a,A,b,x,x,x", [(2,)]),
    ],
)
def test_each_kind_cites_the_records_by_which_it_holds(kind, rules, condition, commands, expected):
    assert cited(book(correlation(kind, rules, condition), *INPUTS), commands) == expected


def test_correlations_chain_and_silence_their_inputs_unless_they_generate():
    inner = correlation("event_count", "a", {"gte": 2}, "twice", generate=True)
    rules = book(correlation("temporal_ordered", ["twice", "b"]), inner, *INPUTS)
    found = [(alert.rule, alert.records) for alert in alerts(rules, *map(ran, "aabc"))]
    assert found == [("a", (1,)), ("a", (2,)), ("r", (1, 2, 3)), ("c", (4,))]


def test_aliases_join_the_fields_of_different_log_sources():
    out = rule({"DestinationPort": 22}, "out", {"category": "network_connection"})
    keys = {"group-by": ["to"], "aliases": {"to": {"a": "process.args.1", "out": "DestinationIp"}}}
    rules = book(correlation("temporal", ["a", "out"], **keys), INPUTS[0], out)
    assert [alert.records for alert in alerts(rules, ran("a 10.0.2.10"), ran("a 10.0.2.11"), connected())] == [(1, 3)]


def test_a_correlation_that_cannot_work_says_why():
    rules = book(
        *(INPUTS[0], rule({"x": 1}, "win", {"product": "windows"})),
        correlation("temporal", ["a", "win"], name="both"),
        correlation("event_count", "a", {"gte": 1}, "grouped", **{"group-by": ["LogonId"]}),
        correlation("temporal", ["loop"], name="loop"),
        correlation("temporal", ["loop"], name="after"),
        correlation("temporal", ["typo"], name="lost"),
    )
    assert {each.name: each.cannot_fire for each in rules.rules[2:]} == {
        "both": 'it needs "win", which cannot fire',
        "grouped": 'the records of "a" have no field LogonId',
        "after": 'it needs "loop", which cannot fire',
    }
    assert [each.cause[:19] for each in rules.problems] == ["it refers to itself", "no rule has the nam"]
