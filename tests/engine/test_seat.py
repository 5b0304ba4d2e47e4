import json

from tests.fixtures.bundles import facts, said
from tests.fixtures.solo import Scripted
from tiltyard.core.events import AgentEnded, LimitReached, ToolCalled, ToolReplied
from tiltyard.engine.seat import CALL_BURST, MAX_OUTPUT_BYTES, TAIL

RAW = """
import json, os, socket
seat = json.load(open("/etc/arena.json"))
def send(line):
    with socket.create_connection(("127.0.0.1", seat["port"])) as referee:
        referee.sendall(line + b"\\n")
        print(referee.makefile().readline(), end="", flush=True)
def call(arguments, token=seat["token"]):
    send(b'{"token": %s, "tool": "echo", "arguments": %s}' % (json.dumps(token).encode(), arguments))
"""


def replies(result):
    return [json.loads(line) for line in said(result).splitlines()]


def test_each_call_is_recorded_with_its_reply(solo, program):
    result = solo(program("arena echo 'text=a=b $(é)'; arena finish >/dev/null"))
    call = facts(result, ToolCalled)[0]
    assert (call.seat, call.tool, call.arguments) == ("player", "echo", {"text": "a=b $(é)"})
    assert facts(result, ToolReplied)[0].reply["text"] == replies(result)[0]["text"] == "a=b $(é)"
    assert result.seats[0].score == 100


def test_a_wrong_call_is_explained_and_exits_with_1(solo, program):
    script = """
        for words in ecoh echo "echo txet=a" "echo a"; do arena $words && exit; done
        arena finish >/dev/null
    """
    errors = [reply["error"] for reply in replies(solo(program(script), settings={"time": 20}))]
    assert 'Did you mean "echo"?' in errors[0]
    assert '"text" is missing' in errors[1]
    assert 'Did you mean "text"?' in errors[2]
    assert "NAME=VALUE" in errors[3]


def test_a_notice_rides_on_one_reply_only(solo, program):
    first, second = replies(solo(program("arena nudge text=hello; arena echo text=x; arena finish >/dev/null")))
    assert ([notice["text"] for notice in first["notices"]], second["notices"]) == (["hello"], [])


def test_waits_that_were_given_up_take_neither_notices_nor_the_seats_slots(solo, program):
    script = """
        for i in $(seq 40); do timeout 1 arena wait_for_notice timeout=600 & done; wait
        arena nudge text=mine; arena finish >/dev/null
    """
    assert [notice["text"] for notice in replies(solo(program(script)))[-1]["notices"]] == ["mine"]


def test_malformed_huge_deep_and_forged_calls_are_refused_and_the_seat_plays_on(solo, program):
    script = r"""
call(b'{"text": "x"}', token="guess")
call(b'{"text": "x"}', token="\u00e9")
send(b"\xff\xfe not json")
send(b"[" * 100000)
call(b'{"text": "%s"}' % (b"x" * 100_000))
call(b'{"text": "%s"}' % (b"x" * 3_000_000))
call(b'{"text": %s}' % (b"[" * 300 + b"]" * 300))
call(b'{"text": NaN, "other": 1e999}')
call(b'{"text": "\\ud800"}')
os.system("arena finish >/dev/null")
"""
    result = solo(program(RAW + script, "/usr/bin/python3"))
    found = replies(result)
    assert [reply["ok"] for reply in found] == [False] * 8 + [True]
    assert all("64 KiB" in reply["error"] for reply in found[4:6])
    assert {fact.limit for fact in facts(result, LimitReached)} == {"token", "size"}
    assert (result.status, result.seats[0].score, len(facts(result, ToolCalled))) == ("complete", 100, 3)


def test_calls_past_the_rate_are_refused_and_do_not_grow_the_log(solo):
    refused = []

    async def hammer(seat):
        while len(refused) < 3:
            if not (reply := await seat.call("echo", text="x" * 9000))["ok"]:
                refused.append(reply)
        while not (await seat.call("finish"))["ok"]:
            pass

    result = solo(Scripted(hammer))
    assert "too many calls" in refused[0]["error"]
    assert refused[0]["limit"] == "rate"
    assert CALL_BURST // 5 <= len(facts(result, ToolCalled, tool="echo")) < CALL_BURST
    assert facts(result, LimitReached, limit="rate")


def test_endless_output_is_stored_up_to_its_limit(solo, program):
    result = solo(program("yes | head -c 12M; (yes &); arena finish"))
    assert len(said(result)) == MAX_OUTPUT_BYTES + TAIL
    assert len(facts(result, LimitReached, limit="output")) == 1
    assert result.seats[0].score == 100


def test_an_agents_own_failure_is_a_result_and_not_a_void(solo):
    async def broken(seat):
        raise KeyError("oops")

    result = solo(Scripted(broken), settings={"time": 0.3})
    assert (result.status, result.seats[0].score) == ("complete", 0)
    assert facts(result, AgentEnded) == [AgentEnded(seat="player", how="failed", detail="KeyError: 'oops'")]


def test_secrets_differ_between_episodes_with_one_seed(solo, program):
    entrant = program("arena echo text=x; arena finish >/dev/null")
    assert len({replies(solo(entrant, seed=7))[0]["secret"] for _ in range(2)}) == 2
