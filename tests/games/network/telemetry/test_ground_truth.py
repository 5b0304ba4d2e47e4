"""Reading hosts' logs, and telling whose doing each record is."""

from hypothesis import given
from hypothesis import strategies as st

from tiltyard.games.network.detection.choosing import shipped_rules
from tiltyard.games.network.detection.detector import Detector
from tiltyard.games.network.hosts.hops import unpack
from tiltyard.games.network.telemetry import log_parsing
from tiltyard.games.network.telemetry.ground_truth import Flow, GroundTruth, SensorRecord

RULES = shipped_rules()
PIECES = [
    "exec: ",
    "1 2 3 ",
    "app ",
    "[",
    "]",
    "] ",
    " ",
    "10.0.0.1",
    " port ",
    "22",
    "٣",
    ":",
    "postgres: ",
    "Failed password for ",
    "from ",
    "id",
]


def seen(t, line):
    return SensorRecord(t, {"host.name": "db", **log_parsing.parse(line)})


def connection(t, port):
    return SensorRecord(
        t, {"host.name": "db", "event.category": "network", "source.ip": "10.0.1.10", "source.port": port}
    )


def test_lines_become_records_with_common_names():
    login = log_parsing.parse("Failed password for invalid user eve from 10.0.1.10 port 4000 ssh2\r")
    assert [login[key] for key in ("event.category", "event.outcome", "user.name", "source.port")] == [
        "authentication",
        "failure",
        "eve",
        4000,
    ]
    query = log_parsing.parse("postgres: [10.0.1.10(4001)] [dba] LOG:  statement: TABLE orders")
    assert (query["event.category"], query["user.name"], query["source.ip"]) == ("database", "dba", "10.0.1.10")
    start = log_parsing.parse("exec: 9 8 7 app [(undefined)] /usr/bin/id -u")
    assert (start["process.name"], start["process.session_leader.pid"], "source.ip" in start) == ("id", 7, False)


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text())
def test_whatever_a_host_logs_can_be_labelled_and_judged(line):
    if record := log_parsing.parse(line):
        record |= {"host.name": "db", "@timestamp": "2026-01-01T00:00:00.000Z", "event.sequence": 1}
        assert GroundTruth().label([SensorRecord(0, record)]) == ["attack"]
        assert Detector(RULES, {"10.0.2.10": "db"}).read(record) == []


def test_a_job_explains_its_own_connection_and_not_one_made_beside_it():
    truth = GroundTruth()
    job = truth.begin("benign", 0)
    job.flows, job.ended = [Flow("10.0.1.10", 4001, "db")], 1
    seen_records = [
        seen(0.1, "Accepted password for dba from 10.0.1.10 port 4001 ssh2"),
        connection(0.2, 4000),
        connection(0.3, 4001),
        seen(0.4, "exec: 9 8 7 dba [10.0.1.10 4001 10.0.2.10 22] sudo env sh"),
        seen(0.5, "exec: 19 18 17 dba [10.0.1.10 4000 10.0.2.10 22] sudo env sh"),
        seen(0.6, "exec: 10 9 7 root [(undefined)] id"),
        seen(0.7, "exec: 20 19 17 root [(undefined)] id"),
    ]
    assert truth.label(seen_records) == ["benign", "attack", "benign", "benign", "attack", "benign", "attack"]


def test_a_refused_job_explains_one_connection_and_only_in_its_own_time():
    truth = GroundTruth()
    job = truth.begin("benign", 5)
    assert truth.settled_before(9) == 5
    job.flows, job.ended = [Flow("10.0.1.10", None, "db")], 6
    assert truth.label([connection(4, 1), connection(5.5, 2), connection(5.6, 3)]) == ["attack", "benign", "attack"]


def test_overlapping_jobs_each_explain_a_connection():
    truth = GroundTruth()
    for ended in (20, 2):
        job = truth.begin("benign", 0)
        job.flows, job.ended = [Flow("10.0.1.10", None, "db")], ended
    assert truth.label([connection(1, 1), connection(15, 2)]) == ["benign", "benign"]


def test_a_stop_cannot_be_announced_out_of_turn():
    arrivals, rest = unpack("@@ 0 5 \n@@ 2 9 \nnoise\n@@ 1 7 10.0.0.1 4000 10.0.0.2 22\ndata\n")
    assert ([(each.session, each.source_port) for each in arrivals], rest) == ([(5, None), (7, 4000)], "data\n")


def test_a_job_that_is_cut_off_explains_its_login_within_one_host():
    truth = GroundTruth()
    footprint = truth.begin("benign", 0)
    footprint.loops, footprint.ended = {("10.0.2.10", "db")}, 1
    lines = [f"Accepted password for dba from {address} port 4000 ssh2" for address in ("10.0.2.10", "10.0.1.10")]
    own, other = ({"host.name": "db", **log_parsing.parse(line)} for line in lines)
    seen = [SensorRecord(0.5, own), SensorRecord(0.5, other), SensorRecord(5, own)]
    assert truth.label(seen) == ["benign", "attack", "attack"]
