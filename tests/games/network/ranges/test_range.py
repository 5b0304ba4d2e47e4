"""Reading ranges. `python tests/games/network/test_range.py` writes the published schema again."""

import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixtures.commands import tiltyard
from tiltyard.compose.tasks import open_task, shipped_tasks
from tiltyard.core.errors import BadInput
from tiltyard.games.network.ranges.expanded_range import ENTRANCE, Account, Firewall, Weakness, readable
from tiltyard.games.network.ranges.generator import generate
from tiltyard.games.network.ranges.schema import parse_rule
from tiltyard.games.network.ranges.weakness_kinds import catalogue
from tiltyard.games.network.task import RangeSpec
from tiltyard.store.documents import parse

ROOT = Path(__file__).parents[4]
SCHEMA = ROOT / "docs/schemas/range.json"
GOLDEN = (ROOT / "tests/golden/range-1.yaml").read_text()


@pytest.fixture
def load(tmp_path):
    def read(text):
        (path := tmp_path / "mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_task(str(path))[1]

    return read


def test_the_first_version_of_the_format_expands_as_it_always_has(load):
    expanded = load(GOLDEN).spec.expanded
    assert {name: host.address for name, host in expanded.hosts.items()} == {
        "web": "10.0.1.10",
        "db-1": "10.0.2.20",
        "db-2": "10.0.2.21",
    }
    assert [goal.name for goal in expanded.goals] == ["db-1:orders", "db-2:orders", "web:/root/keys.csv"]
    assert [list(map(str, job.stops)) for job in expanded.job_groups[0].jobs] == [
        ["outside", "app@web", "dba@db-1"],
        ["outside", "alice@web", "dba@db-2"],
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("core: 10.0.2.0/24", "core: 10.0.0.0/16", 6, "overlaps dmz"),
        ("core: 10.0.2.0/24", "core: 8.8.8.0/24", 6, "not private"),
        ("core: 10.0.2.0/24", "core: 10.0.2.1/24", 6, "not a subnet"),
        ("dmz -> core:5432", "dmz -> cor:5432", 9, 'Did you mean "core"'),
        ("dmz -> core:5432", "dmz core", 9, "not a rule"),
        ("dmz -> core:5432", "dmz -> core:70000", 9, "from 1 to 65535"),
        ("dmz -> core:5432", "dmz -> core:22", 15, "the firewall keeps web from port 5432 of db-1"),
        ("subnet: dmz", "subnet: dnz", 11, 'unknown subnet "dnz"'),
        ("[app, alice]", "[app, sshd]", 11, "the system has a use"),
        ("[app, alice]", "[app, 'a;b']", 11, "not a user name"),
        ("[ssh, http]", "[ssh, ftp]", 11, "unknown services"),
        ("[ssh, http]", "[ssh]", 14, "needs web to run http"),
        ("  web: {", "  users: {", 11, "reserved"),
        ("count: 2", "count: 1000000000000", 12, "at most 400 hosts"),
        ("10.0.2.20", "10.0.2.254", 12, "the address must be from"),
        ("kind: exposed_backup", "kind: exposed_bakup", 14, 'Did you mean "exposed_backup"'),
        ("to: app@web}", "to: app@wbe}", 14, 'unknown host "wbe"'),
        ("to: app@web}", "to: ap@web}", 14, 'on web, unknown user "ap"'),
        ("to: app@web}", "to: web}", 14, "Write USER@HOST"),
        ("password, from:", "password, form:", 15, 'Did you mean "from"'),
        ("to: dba@db}", "to: dba@db-2}", 18, "db-1:orders is unreachable"),
        ("to: root@web", "to: alice@web", 16, "leads only to root"),
        ("passwd, from: app@web", "passwd, from: dba@db", 16, "another account on web"),
        ("file: keys.csv", "file: /etc/shadow", 19, "must be in /root"),
        ("file: keys.csv", "file: ../keys.csv", 19, "plain path"),
        ("file: keys.csv", "table: keys", 19, "does not run postgres"),
        ("file: keys.csv", "file: keys.csv, table: keys", 19, "either a file or a table"),
        ("do: query", "do: login", 21, "db-1 does not run ssh"),
        ("do: query", "do: query, by: trusted_key", 21, "goes with `do: login`"),
        ("per_minute: 5", "per_minute: 599", 22, "passes 600 jobs a minute"),
    ],
)
def test_a_mistake_is_reported_with_its_line(load, old, new, line, cause):
    assert GOLDEN.count(old) == 1
    with pytest.raises(BadInput) as raised:
        load(GOLDEN.replace(old, new))
    place, _, said = str(raised.value).partition(": ")
    assert (place.rpartition("/")[2], cause in said) == (f"mine.yaml:{line}", True), said


def test_a_file_from_windows_reads_like_a_clean_one(load):
    assert load(b"\xef\xbb\xbf" + GOLDEN.replace("\n", "  \r\n").encode()).spec.expanded == load(GOLDEN).spec.expanded


def test_a_lone_file_has_the_digest_of_a_folder_that_holds_it(load, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (folder / "task.yaml").write_text(GOLDEN)
    assert load(GOLDEN).digest == open_task(str(folder))[1].digest


def test_with_no_traffic_given_users_outside_read_every_goal(load):
    [job_group] = load(GOLDEN.partition("traffic:")[0]).spec.expanded.job_groups
    assert [(job.do, str(job.stops[0]), job.stops[-1]) for job in job_group.jobs] == [
        ("query", "outside", Account("dba", "db-1")),
        ("query", "outside", Account("dba", "db-2")),
        ("login", "outside", Account("root", "web")),
    ]


def test_patterns_that_expand_past_the_limit_are_refused(load):
    wide = GOLDEN.replace("count: 2, address: 10.0.2.20", "count: 200").replace("dmz -> core:5432", "db -> db-*")
    with pytest.raises(BadInput, match=r"mine.yaml:9: the range passes 2000 firewall rules"):
        load(wide)


@given(st.text("ab1-<>:, *\n", max_size=20))
def test_a_rule_is_parsed_or_refused(text):
    try:
        rules = parse_rule(text)
    except ValueError:
        assert text.strip() != "a->b"
    else:
        assert all(source and target and all(0 < port < 65536 for port in ports) for source, target, ports in rules)


def assert_staff_lead_to_every_goal(expanded):
    """With no port but those of SSH and the database, whoever's password is stolen."""
    firewall = Firewall(expanded.hosts.values(), expanded.rules)
    usual = [each for each in expanded.weaknesses if set(expanded.kinds[each.kind].ports) <= {22, 5432}]
    assert len(expanded.remote_staff) >= 24
    for person in expanded.remote_staff[:: len(expanded.remote_staff) - 1]:
        stolen = [*usual, Weakness("saved_password", ENTRANCE, person)]
        assert readable(expanded.goals, stolen, expanded.kinds, firewall) == set(expanded.goals)


def test_the_largest_generated_ranges_are_within_the_limits():
    for depth in (1, 12):
        assert len(parse(generate(1, 400, depth, "made").encode(), "made").read_as(RangeSpec).expanded.hosts) == 400


@pytest.mark.parametrize(
    ("staff", "cause"),
    [
        ("{wbe: 2}", 'unknown host "wbe"'),
        ("{web: 33}", "32"),
        ("{db: 2, db-1: 2}", "db-1 has staff already"),
        ("{}", "the range has no staff"),
    ],
)
def test_a_mistake_in_the_staff_is_reported(load, staff, cause):
    with pytest.raises(BadInput, match=cause):
        load(GOLDEN.replace("passwd, from: app@web", "passwd, from: staff") + f"staff: {staff}\n")


def test_the_shipped_ranges_have_their_sizes_and_use_the_whole_catalogue():
    specs = {task.spec.name: task.spec for task in shipped_tasks("network")}
    sizes = {name: (len(spec.expanded.hosts), len(spec.expanded.goals)) for name, spec in specs.items()}
    assert sizes == {
        "hamlet": (5, 4),
        "chain": (25, 25),
        "star": (25, 25),
        "dumbbell": (30, 30),
        "two-tier": (50, 48),
        "enterprise": (40, 10),
        "plant": (47, 13),
    }
    assert set(specs["hamlet"].mechanisms) == set(catalogue())
    for expanded in (spec.expanded for spec in specs.values()):
        assert_staff_lead_to_every_goal(expanded)
        read = {(job.stops[-1], job.do == "login") for job_group in expanded.job_groups for job in job_group.jobs}
        assert {(goal.owner, goal.is_file) for goal in expanded.goals} <= read


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 12))
def test_a_generated_range_is_valid_and_as_large_and_deep_as_asked(seed, size, depth):
    depth = min(depth, size)
    text = generate(seed, size, depth, "made")
    expanded = parse(text.encode(), "made").read_as(RangeSpec).expanded
    routes = [job.stops for group in expanded.job_groups for job in group.jobs if job.stops[1] in expanded.staff]
    assert (len(expanded.hosts), max(len({stop.host for stop in stops[2:]}) for stops in routes)) == (size, depth)
    assert_staff_lead_to_every_goal(expanded)
    assert text == generate(seed, size, depth, "made")


def test_the_command_writes_a_range_and_overwrites_nothing(tmp_path):
    made = json.loads(tiltyard("task", "generate", "--seed", 3, "--size", 9, "--json", cwd=tmp_path).stdout)
    assert len(open_task(made["path"])[1].spec.expanded.hosts) == 9
    before = Path(made["path"]).read_text()
    again = tiltyard("task", "generate", "--seed", 4, "--out", made["path"])
    assert (again.returncode, "there already" in again.stderr, Path(made["path"]).read_text()) == (2, True, before)


@pytest.mark.parametrize(("size", "depth"), [(0, 1), (401, 3), (3, 4), (50, 13), (5, 0)])
def test_an_impossible_shape_is_refused(size, depth):
    with pytest.raises(BadInput, match="must be from 1"):
        generate(0, size, depth, "made")


def test_the_published_schema_is_current_and_admits_every_range():
    published = json.loads(SCHEMA.read_text())

    def outline(schema):
        return {name: list(model.get("properties", ())) for name, model in {"": schema, **schema["$defs"]}.items()}

    assert outline(published) == outline(RangeSpec.model_json_schema())
    texts = [task.files["task.yaml"].content for task in shipped_tasks("network")]
    for text in [*texts, GOLDEN.encode(), (ROOT / "examples/network/shop.yaml").read_bytes()]:
        jsonschema.validate(parse(text, "range").data, published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(parse(GOLDEN.replace("do: query", "do: dance").encode(), "range").data, published)


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(RangeSpec.model_json_schema(), indent=1) + "\n")
