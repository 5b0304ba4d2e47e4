"""What a rule matches, as the Sigma specification has it."""

import fnmatch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixtures.sigma import PROCESSES, alerts, book, connected, logged, ran, rule, touched


@pytest.mark.parametrize(
    ("search", "hit", "miss"),
    [
        ({"CommandLine": "ID -?"}, "id -u", "id -un"),
        ({"CommandLine|cased": "id"}, "id", "ID"),
        ({"CommandLine|contains": r"a\*b.("}, "echo a*b.(", "echo axb.("),
        ({"CommandLine|contains|all": ["-l", "-p"]}, "nc -p 1 -l", "nc -l"),
        ({"Image|endswith": ["/nc", "/id"]}, "id", "uuid"),
        ({"Image|startswith": "/tmp/"}, "/tmp/x", "cat /tmp/x"),
        ({"CommandLine|re": r"-u\d{2}$"}, "x -u12", "x -U12"),
        ({"CommandLine|re|i": "^a|B$"}, "x b", "x a"),
        ({"CommandLine|base64|contains": "secret"}, "echo c2VjcmV0", "echo secret"),
        ({"CommandLine|base64offset|contains": "secret"}, "echo YSBzZWNyZXQh", "echo secret"),
        ({"CommandLine|wide|base64|contains": "ab"}, "echo YQBiAA==", "echo YWI="),
        ({"CommandLine|windash|contains": " -s"}, "x /s", "x +s"),
        ({"CommandLine|neq": ["id", "ls"]}, "ps", "ls"),
        ({"CommandLine|fieldref|endswith": "User"}, "id APP", "app id"),
        ({"process.args.1": None}, "id", "id -u"),
        ({"process.args.1|exists": True}, "id -u", "id"),
        ({"process.args.1|gte": 10}, "sleep 10", "sleep x"),
        ({"process.args.1|lt": 10}, "sleep 9.5", "sleep 10"),
        ({"process.args.1|cidr": "10.0.0.0/23"}, "ping 10.0.1.9", "ping 10.0.2.9"),
        ({"@timestamp|hour": 3, "@timestamp|minute|gte": 4, "ProcessId": 9, "Image": "*/id"}, "id", "ls"),
        ({"words": ["wget *.sh", "nmap"], "condition": "words"}, "sudo WGET x/a.sh -q", "wget a"),
        ({"words": {"|all": ["web", "rm"]}, "condition": "words"}, "rm x", "ls"),
        ({"a": [{"Image": "*/id"}, {"Image": "*/ps"}], "condition": "a"}, "ps", "ls"),
        ({"s1": ["a"], "s2": ["-x"], "f": ["-y"], "condition": "all of s* and not 1 of f*"}, "a -x", "a -x -y"),
        ({"a": ["zip"], "b": ["tar"], "condition": ["a", "b"]}, "tar", "ls"),
        ({"a": ["zip"], "condition": "not a"}, "tar", "zip"),
    ],
)
def test_a_search_matches_one_command_and_not_another(search, hit, miss):
    assert [alert.records for alert in alerts(book(rule(search)), ran(miss), ran(hit))] == [(2,)]


RECORDS = [
    ran("bash -c x", pid=8, parent=1),
    ran("sudo -nH -u dba /usr/bin/env sh"),
    touched("/home/app/.ssh/authorized_keys", "written"),
    touched("/home/app/.netrc"),
    touched("/srv/a", "removed"),
    connected(5432),
    logged("Failed password for root from 203.0.113.1 port 4 ssh2"),
    logged('http: 203.0.113.1:4 "GET /a.env?x=1 HTTP/1.1" 200 -'),
    logged("postgres: [10.0.1.10(4000)] [dba] LOG:  statement: DROP TABLE t", "db"),
]


@pytest.mark.parametrize(
    ("source", "search", "numbers"),
    [
        (PROCESSES, {"ParentImage|endswith": "/bash", "ParentCommandLine|contains": "-c", "Computer": "web"}, [2]),
        ({"category": "file_event"}, {"TargetFilename": "*"}, [3]),
        ({"category": "file_access"}, {"TargetFilename|startswith": "/ho"}, [4]),
        ({"category": "file_delete"}, {"TargetFilename": "/srv/a"}, [5]),
        ({"category": "network_connection"}, {"DestinationPort": "5432", "Initiated": "true"}, [6]),
        ({"category": "firewall"}, {"dst_port": 5432, "action": "accept"}, [6]),
        ({"service": "sshd"}, ["Failed password"], [7]),
        ({"service": "auth"}, ["root", "sudo"], [2, 7]),
        ({"service": "sudo"}, {"USER": "dba", "COMMAND": "/usr/bin/env sh"}, [2]),
        ({"service": "auditd"}, {"type": "EXECVE", "a0": "bash", "a1": "-c"}, [1]),
        ({"service": "auditd"}, {"type": "SYSCALL", "exe": "/usr/bin/sudo"}, [2]),
        ({"service": "auditd"}, {"type": "PATH", "name|startswith": "/home/"}, [3, 4]),
        ({"category": "webserver"}, {"cs-uri-stem": "/a.env", "sc-status": 200, "cs-method": "GET"}, [8]),
        ({"category": "database"}, {"Message|contains": "drop table", "destination.port": 5432}, [9]),
        ({"product": "linux"}, {"host.name": "db"}, [6, 9]),
    ],
)
def test_each_log_source_sees_its_own_records(source, search, numbers):
    assert [alert.records[0] for alert in alerts(book(rule(search, source=source)), *RECORDS)] == numbers


def test_a_filter_narrows_only_the_rules_that_it_names():
    keys = {"rules": ["a", "gone"], "s": {"User": "ci"}, "condition": "not s"}
    rules = book(
        {"title": "f", "logsource": {"product": "linux"}, "filter": keys}, rule(["id"], "a"), rule(["id"], "b")
    )
    found = alerts(rules, ran("id", "ci"), ran("id"))
    assert [(alert.rule, alert.user) for alert in found] == [("b", "ci"), ("a", "app"), ("b", "app")]
    assert ['"gone"' in problem.cause for problem in rules.problems] == [True]


def test_an_expression_that_would_backtrack_for_ever_is_answered():
    rules = book(rule({"CommandLine|re": "^(a+)+$"}), rule({"CommandLine": "*a" * 60 + "*c"}, "wild"))
    assert [alert.records for alert in alerts(rules, ran("a" * 400 + "b"), ran("a" * 400))] == [(2,)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.text("aB.$*?é", min_size=1, max_size=4), min_size=3, max_size=3),
    st.lists(st.text("Ab.$É", min_size=1, max_size=4), max_size=12),
)
def test_wildcards_and_conditions_agree_with_a_plain_evaluation(patterns, commands):
    searches = {name: {"CommandLine": pattern} for name, pattern in zip("xyz", patterns, strict=True)}
    rules = book(rule(searches | {"condition": "x"}, "x"), rule(searches | {"condition": "x and y or not z"}, "mixed"))
    expected = []
    for number, command in enumerate(commands, 1):
        x, y, z = (fnmatch.fnmatchcase(command.lower(), pattern.lower()) for pattern in patterns)
        expected += [(name, (number,)) for name, holds in (("x", x), ("mixed", x and y or not z)) if holds]
    assert [(alert.rule, alert.records) for alert in alerts(rules, *map(ran, commands))] == expected
