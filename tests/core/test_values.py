import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.core.clock import RateLimit
from tiltyard.core.topology import Topology
from tiltyard.core.values import MAX_SECONDS, counted, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("8s", 8),
        ("20m", 1200),
        ("1h30m", 5400),
        ("1.5 MIN", 90),
        ("45", 45),
        (2.5, 2.5),
        ("500ms", 0.5),
        ("2 hours", 7200),
    ],
)
def test_durations_read_as_people_write_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "m", "-5s", "0", "20x", "1m30", "1,5m", "nan", "inf", "1e3", "999h", True, 10**400]
)
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99))
def test_a_durations_terms_add_up(hours, minutes, seconds):
    assert parse_duration(f"{hours}h {minutes}m{seconds}s") == hours * 3600 + minutes * 60 + seconds


@given(st.text("0123456789.hms -", max_size=12))
def test_any_text_is_a_duration_in_range_or_refused(text):
    try:
        assert 0 < parse_duration(text) <= MAX_SECONDS
    except ValueError as error:
        assert "duration" in str(error)


@given(st.lists(st.tuples(st.floats(0, 2), st.integers(1, 8)), max_size=60))
def test_a_rate_limit_never_grants_more_than_its_burst_and_rate(steps):
    class Clock:
        time = 0.0

        def now(self):
            return self.time

    limit, granted = RateLimit(clock := Clock(), per_second=3, burst=10), 0
    for pause, cost in steps:
        clock.time += pause
        if wait := limit.take(cost):
            clock.time += wait + 1e-6
            assert not limit.take(cost)
        granted += cost
        assert granted <= 10 + 3 * clock.time + 1e-6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hosts": [{"name": "a", "address": "10.0.1.2"}]}, "not a host address"),
        ({"hosts": [{"name": "a", "address": "10.0.0.1"}]}, "not a host address"),
        ({"hosts": [{"name": "lan", "address": "10.0.0.2"}]}, "share a name"),
        ({"links": [{"source": "lan", "target": "moon"}]}, "neither a host nor a subnet"),
        ({"subnets": [{"name": "a", "cidr": "10.0.0.0/16"}, {"name": "b", "cidr": "10.0.4.0/24"}]}, "overlap"),
    ],
)
def test_an_incoherent_topology_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Topology.model_validate({"subnets": [{"name": "lan", "cidr": "10.0.0.0/24"}], "hosts": []} | change)


def test_a_count_of_one_is_singular():
    assert [counted(n, "goal") for n in (0, 1, 1200)] == ["0 goals", "1 goal", "1,200 goals"]
    assert [counted(n, "match", "matches") for n in (1, 2)] == ["1 match", "2 matches"]
