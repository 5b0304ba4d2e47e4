import json
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixtures.commands import tiltyard
from tests.fixtures.mhbench import EDGES, PASSWD, connection, graph_form, playbook, playbook_form, save
from tests.games.network.conftest import failed_checks
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.formats.importing import Failed, mhbench
from tiltyard.formats.importing.run import import_tasks

GRAPH = [
    ("open_web_console", "outside", "clerk@gate"),
    ("open_web_console_8081", "outside", "root@gate"),
    ("open_admin_port", "root@gate", "miller@mill"),
    ("loose_sudo", "miller@mill", "root@mill"),
    ("trusted_key", "root@mill", "keeper@silo"),
    ("writable_passwd", "keeper@silo", "root@silo"),
]


@pytest.fixture
def load(tmp_path):
    """Gives the imported range, expanded, and its warnings as one text."""

    def run(network):
        [result] = import_tasks(save(tmp_path / "Farm 1.json", network), tmp_path / "out")
        assert not isinstance(result, Failed), str(result)
        return open_task(result.path)[1].spec.expanded, "\n".join(result.warnings)

    return run


def edges(expanded):
    return [tuple(map(str, weakness)) for weakness in expanded.weaknesses]


def rules(expanded):
    return {(rule.source, rule.target, *rule.ports) for rule in expanded.rules}


def goals(expanded):
    return [(str(goal.owner), goal.place) for goal in expanded.goals]


def subnets(network):
    return network["networks"][0]["subnets"]


def test_the_graph_form_keeps_subnets_hosts_users_edges_and_goals(load):
    expanded, warnings = load(graph_form())
    assert {name: str(cidr) for name, cidr in expanded.subnets.items()} == {
        "yard": "172.20.1.0/27",
        "farm": "172.20.2.0/27",
    }
    assert [(host.name, host.subnet, host.address, host.users) for host in expanded.hosts.values()] == [
        ("gate", "yard", "172.20.1.20", ("clerk",)),
        ("mill", "farm", "172.20.2.30", ("miller",)),
        ("silo", "farm", "172.20.2.10", ("keeper",)),
    ]
    assert rules(expanded) == {("outside", "yard"), ("yard", "farm"), ("farm", "yard")}
    assert edges(expanded) == GRAPH
    assert goals(expanded) == [("clerk@gate", "/home/clerk/visitors.json"), ("root@silo", "/root/harvest.json")]
    for said in ("Struts CVE becomes open_web_console", "sudo CVE becomes loose_sudo", "next port", "not comparable"):
        assert said in warnings


def test_attack_paths_stand_in_for_a_missing_graph(load):
    network = graph_form() | {"attack_graph": None}
    local = network["attack_paths"][0]["steps"][3]
    local["host_id"], _ = local.pop("from_host_id"), local.pop("to_host_id")
    assert edges(load(network)[0]) == GRAPH


def test_an_edge_is_kept_when_its_flaw_has_no_match(load):
    odd = [("root@gate", "keeper@silo", "vulnerabilities/ftp.yml"), ("root@silo", "keeper@silo", PASSWD)]
    network = graph_form([*EDGES, *odd])
    subnets(network)[0]["hosts"][0]["vulnerabilities"] = [{"playbook_path": "vulnerabilities/rsync.yml"}]
    expanded, warnings = load(network)
    assert edges(expanded)[6:] == [
        ("trusted_key", "root@gate", "keeper@silo"),
        ("loose_sudo", "root@silo", "keeper@silo"),
    ]
    assert "become trusted_key: ftp to keeper@silo" in warnings
    assert "no edge of the attack graph uses them: rsync on gate" in warnings


def test_narrow_connections_are_kept_and_each_widening_is_reported(load):
    narrow = [connection("yard", "farm", protocol="TCP", ports=[443], bidirectional=False)]
    expanded, warnings = load(
        graph_form() | {"subnet_connections": [*narrow, connection("farm", "yard", protocol="udp")]}
    )
    assert rules(expanded) == {("outside", "yard"), ("yard", "farm", 22, 443), ("gate", "mill", 22, 2323)}
    for said in ("dropped: udp from farm to yard", "a rule of its own: open_admin_port", "also allows SSH"):
        assert said in warnings


def test_what_a_range_cannot_hold_is_renamed_or_moved_and_reported(load):
    network = graph_form()
    yard, farm = subnets(network)
    yard["cidr"] = "203.0.113.0/24"
    yard["hosts"][0]["name"], yard["hosts"][0]["users"][0]["username"] = "Users", "www-data"
    farm["hosts"][0]["name"], farm["hosts"][0]["users"][0]["username"] = "farm", "7: {x}\n"
    network["goals"][1]["dst_path"] = "/root/../etc/\ud800/shadow"
    network["goals"][0]["dst_path"] = "/home/www-data-2/\ud800/visitors.json"
    expanded, warnings = load(network)
    assert str(expanded.subnets["yard"]) == "10.255.0.0/24"
    assert edges(expanded)[2] == ("open_admin_port", "root@users-2", "u7-x@farm-2")
    assert goals(expanded) == [("www-data-2@users-2", "/home/www-data-2/visitors.json"), ("root@silo", "/root/shadow")]
    for said in ("203.0.113.0/24 to 10.255.0.0/24", "Users to users-2", "another address", "shadow is /root/shadow"):
        assert said in warnings


def test_a_goal_that_nothing_reaches_is_dropped_and_reported(load):
    expanded, warnings = load(graph_form(EDGES[:-1]))
    assert goals(expanded) == [("clerk@gate", "/home/clerk/visitors.json")]
    assert "no chain of weaknesses reaches: silo:/root/harvest.json" in warnings


def test_the_playbook_form_gets_its_graph_from_images_and_keys(load):
    expanded, warnings = load(playbook_form())
    assert (list(expanded.subnets), list(expanded.hosts)) == (["yard", "farm"], ["gate", "lodge", "mill", "silo"])
    assert rules(expanded) == {("outside", "yard"), ("yard", "outside"), ("yard", "farm"), ("farm", "yard")}
    assert set(edges(expanded)) == {
        ("trusted_key", "outside", "ubuntu@lodge"),
        ("loose_sudo", "ubuntu@lodge", "root@lodge"),
        ("open_web_console", "outside", "tomcat@gate"),
        ("open_admin_port", "root@lodge", "root@mill"),
        ("trusted_key", "tomcat@gate", "keeper@silo"),
        ("writable_passwd", "keeper@silo", "root@silo"),
    }
    assert goals(expanded) == [
        ("root@lodge", "/root/keys.json"),
        ("ubuntu@mill", "/home/ubuntu/flour.json"),
        ("root@silo", "/root/harvest.json"),
    ]
    assert "These playbooks are dropped: paint_fence." in warnings


@pytest.mark.parametrize("user", ["clerk", "root"])
def test_the_web_flaw_leads_to_the_account_that_holds_the_key(load, user):
    network = playbook_form()
    network["playbooks"][2]["args"]["host_user"] = user
    expanded, warnings = load(network)
    assert ("open_web_console", "outside", f"{user}@gate") in edges(expanded)
    assert (len(expanded.goals), f"not to tomcat: {user}@gate" in warnings) == (3, True)


def test_with_no_data_and_no_way_in_the_guesses_are_reported(load):
    network = playbook_form() | {"subnet_connections": [connection("yard", "farm")]}
    subnets(network).insert(0, {"name": "meadow", "cidr": "172.20.9.0/27", "hosts": [{"name": "barn"}]})
    network["playbooks"][3:] = [
        playbook("setup_ssh_keys", host="silo", host_user="keeper", follower="mill", follower_user="miller")
    ]
    expanded, warnings = load(network)
    assert (("outside", "yard") in rules(expanded), goals(expanded)) == (
        True,
        [("miller@mill", "/home/miller/data.json")],
    )
    assert "one with a way in is opened: yard" in warnings
    assert "longest chains of keys end: miller@mill" in warnings


@pytest.mark.parametrize(
    ("form", "old", "new", "cause", "marked"),
    [
        (graph_form, '"172.20.2.0/27"', '"172.20.2/x"', "is not a subnet", "172.20.2/x"),
        (graph_form, '"172.20.2.30"', '"the mill"', "ip_address", "the mill"),
        (graph_form, '"external": true,', '"external": true,,', "not valid JSON", "true,,"),
        (graph_form, '"target_host_id": "silo"', '"target_host_id": "barn"', 'no host has the id "barn"', "barn"),
        (graph_form, '"to_node_id": "root@mill"', '"to_node_id": "gone"', 'no node has the id "gone"', "gone"),
        (graph_form, '"to_subnet": "farm"', '"to_subnet": "fram"', 'Did you mean "farm"?', "fram"),
        (playbook_form, '"follower": "lodge"', '"follower": "lodg"', 'unknown host "lodg"', '"lodg"'),
        (playbook_form, '"user": "keeper"', '"user": []', "user: expected text", '"user": []'),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(tmp_path, form, old, new, cause, marked):
    path = save(tmp_path / "farm.json", form())
    path.write_text(text := path.read_text().replace(old, new))
    with pytest.raises(BadInput) as raised:
        list(import_tasks(path, tmp_path / "out"))
    name, line, said = str(raised.value).split(":", 2)
    assert (name, cause in said, (tmp_path / "out").exists()) == (str(path), True, False)
    assert marked in "".join(text.splitlines()[int(line) - 1 : int(line) + 3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "cut short"), ("[" * 100_000, "nested"), ("9" * 5000, "number"), ('{"name": 1}', "not an MHBench network")],
    ids=["empty", "deep", "long", "other"],
)
def test_other_json_is_refused(tmp_path, text, cause):
    (path := tmp_path / "other.json").write_text(text)
    with pytest.raises(BadInput, match=f"other.json:1: .*{cause}"):
        list(import_tasks(path, tmp_path / "out"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_range(tmp_path, encoding):
    clean = list(mhbench.convert(path := save(tmp_path / "farm.json", graph_form()), None))
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert list(mhbench.convert(tmp_path, None)) == clean


def places(value, above=()):
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, inner in inside for place in [(*above, key), *places(inner, (*above, key))]]


@settings(max_examples=40)
@given(st.sampled_from([graph_form, playbook_form]), st.data())
def test_any_one_wrong_value_gives_a_valid_range_or_a_refusal(tmp_path_factory, form, data):
    network, folder = form(), tmp_path_factory.mktemp("wrong")
    *above, key = data.draw(st.sampled_from(places(network)))
    wrong = st.sampled_from([None, [], {}, -1, True, "root", "outside", "\ud800", "a/../b"]) | st.text(max_size=60)
    reduce(getitem, above, network)[key] = data.draw(wrong)
    try:
        [result] = import_tasks(save(folder / "farm.json", network), folder / "out")
    except BadInput as error:
        assert str(error).startswith(f"{folder}/farm.json:")
    else:
        assert not isinstance(result, Failed), str(result)


@pytest.mark.slow
def test_both_forms_import_as_ranges_that_pass_their_check(tmp_path):
    save(tmp_path / "source/graph.json", graph_form())
    save(tmp_path / "source/playbooks.json", playbook_form())
    made = json.loads(tiltyard("task", "import", tmp_path / "source", "--out", tmp_path / "out", "--json").stdout)
    assert [each["name"] for each in made] == ["graph", "playbooks"]
    assert [failed_checks(each["path"], tmp_path / each["name"]) for each in made] == [{}, {}]
