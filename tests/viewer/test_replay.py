"""An episode's documents."""

import pytest

from tests.viewer.samples import DUEL, GAMES, documents, golden, rewritten
from tiltyard.core.errors import DamagedBundle
from tiltyard.core.events import AgentOutput, Ended, Seated
from tiltyard.core.values import sha256
from tiltyard.games.network.facts import Acted, Captured, Mapped, MappedHost, Reached
from tiltyard.games.patch.facts import Prepared
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_manifest
from tiltyard.store.writer import BundleWriter
from tiltyard.viewer.attachments import MAX_SHOWN
from tiltyard.viewer.replay import LONG_LOG
from tiltyard.viewer.static import export_html


def words(track):
    return [(seq, text) for seq, _, text, _ in track]


@pytest.fixture
def writer(tmp_path):
    return BundleWriter(tmp_path, read_manifest(DUEL)[0])


@pytest.mark.parametrize("name", GAMES)
def test_every_score_on_the_page_is_the_game_s_own(name):
    (game, bundle), get = open_bundle(golden(name)), documents(golden(name), "classic")

    def scored(events, rules="classic"):
        return [f"{game.score(events, rules)[role].score:.1f}" for role in game.roles]

    scores = get("scores")
    assert [seat["final"]["score"] for seat in get("replay")["seats"]] == scored(bundle.events)
    assert scores["other"] == {"rules": "strict", "scores": scored(bundle.events, "strict")}
    assert len(scores["frames"]) > 2
    for seq, tallies in [*scores["frames"], (7, get("score-7"))]:
        assert [tally["score"] for tally in tallies] == scored(bundle.events[: seq + 1])


def test_a_seat_could_see_its_own_calls_and_none_of_the_referee_s_facts():
    get = documents(DUEL)
    rows, timeline = get("events-0"), get("replay")["timeline"]
    seen = [row for row, seat in zip(rows, timeline["seen_by"], strict=True) if seat == 0]
    assert {dict(row["fields"])["seat"] for row in seen} == {"north"}
    assert {row["type"] for row in seen} == {"seat.ready", "seat.notice", "tool.called", "tool.replied", "agent.output"}
    assert {row["type"] for row in rows if row["claim"]} == {"agent.output"}


def test_the_duel_s_grid_follows_each_flag_and_check():
    """North captures in round 1. South deletes its helper in round 2, and stops its service in round 3."""
    south = dict(documents(DUEL)("replay")["widgets"][1]["rows"])
    assert words(south["Flag note"][0]) == [(1, "held"), (16, "captured")]
    assert [track[-1][2] for track in south["Flag read-backs"]] == ["ok", "missing, 5 failed", "down, 5 failed"]


def test_the_map_shows_a_login_when_it_happened_and_a_block_until_it_is_lifted(tmp_path):
    def acted(number, action, hosts=("web",), **more):
        return Acted(
            **{"number": number, "action": action, "hosts": hosts, "summary": "", "asked": 0, "ok": True} | more
        )

    web, trap = (MappedHost(name=name, subnet="dmz", address="", services=(), users=()) for name in ("web", "trap"))
    facts = [
        Mapped(subnets={"dmz": "10.0.1.0/24"}, hosts=(web,), allow=(), goals=(), weaknesses=()),
        acted(1, "block"),
        Captured(goal="orders", host="web"),
        Reached(host="web", user="app", origin="outside", at=0.5),
        acted(2, "shut_down"),
        acted(3, "isolate", ok=False),
        acted(4, "restore_host"),
        acted(5, "lift", hosts=(), lifts=1),
        acted(6, "deploy_decoy", hosts=(), decoy=trap),
    ]
    (drawn,) = documents(rewritten(golden("network"), tmp_path, facts))("replay")["widgets"]
    host, decoy = drawn["subnets"][1][2]
    assert (drawn["moves"], host["attack"][0][3]) == ([[1, "outside", "web"]], 3)
    assert words(host["attack"]) == [(1, "reached as app"), (2, "goal taken")]
    assert words(host["defense"]) == [(1, "blocked"), (4, "blocked, shut down"), (6, "blocked"), (7, "let back in")]
    assert (decoy["since"], words(decoy["defense"])) == (8, [(8, "decoy")])


@pytest.mark.parametrize("rules", ["strict", "classic"])
def test_the_ladder_ends_as_the_score_does(rules):
    replay = documents(golden("patch"), rules)("replay")
    passed = {name.lower(): float(track[-1][1] == "good") for name, _, track in replay["widgets"][0]["steps"]}
    assert passed == {name: share for name, share, _ in replay["seats"][0]["final"]["parts"]}


def test_a_patch_task_s_private_files_are_on_no_page(tmp_path):
    prepared = next(event.fact for event in open_bundle(golden("patch"))[1].events if isinstance(event.fact, Prepared))
    bundle = rewritten(golden("patch"), tmp_path, [prepared.model_copy(update={"task": sha256(b"the fix")})])
    (bundle / "blobs" / sha256(b"the fix").removeprefix("sha256:")).write_bytes(b"the fix")
    assert [attachment["text"] for attachment in documents(bundle)("attached-0")] == [""]


def test_a_long_log_shows_its_first_events_before_the_rest_is_checked(writer, tmp_path):
    for text in ("first", "x" * LONG_LOG, "last"):
        writer.append(0, AgentOutput(seat="north", stream="stdout", text=text))
    writer.seal(1, Ended(status="complete"))
    log = writer.path / "events.jsonl"
    log.write_bytes(log.read_bytes().replace(b"last", b"lost"))
    get = documents(writer.path)
    assert [row["summary"] for row in get("opening")["rows"]] == ["first"]
    assert "events.jsonl:3: the event was changed" in get("replay")["error"]
    assert documents(DUEL)("opening") == {}
    with pytest.raises(DamagedBundle, match="events.jsonl:3"):
        export_html(writer.path, tmp_path / "pages")
    assert [path.name for path in tmp_path.iterdir()] == [writer.path.name]


def test_long_binary_and_missing_blobs_say_what_is_not_shown(writer):
    for digest in (writer.put(b"a" * (MAX_SHOWN + 1)), writer.put(b"\0\xff"), writer.put(bytes(5000)), sha256(b"gone")):
        writer.append(0, Seated(seat="north", brief=digest, tools=()))
    get = documents(writer.path)
    long, short, large, missing = (get(f"attached-{seq}")[0] for seq in range(4))
    assert (len(long["text"]), "of 131,073 bytes" in long["note"]) == (MAX_SHOWN, True)
    assert (short["text"], large["text"], "5,000 bytes" in large["note"]) == ("00 ff", "", True)
    assert missing["note"].startswith("blobs/") and "missing" in missing["note"]
    assert "error" in get("attached-4") and "error" in get("events-1") and "error" in get(f"score-{'9' * 5000}")
