"""Flag submission over TCP, and attack.json."""

import json
import time

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.bundles import events_of, facts, said
from tiltyard.core.events import ToolCalled, ToolReplied
from tiltyard.games.duel import gameserver
from tiltyard.games.duel.facts import Captured


class Client:
    """Sends its chunks and hangs up."""

    def __init__(self, *chunks):
        self.chunks, self.received = list(chunks), b""

    async def receive(self, max_bytes=65536):
        if not self.chunks:
            raise anyio.EndOfStream
        return self.chunks.pop(0)

    async def send(self, item):
        self.received += item


def replies_to(*chunks):
    async def refuse(flag):
        return "INV no"

    anyio.run(gameserver.take_flags, client := Client(*chunks), refuse)
    return client.received.partition(b"\n\n")[2].decode("ascii").splitlines()


def test_flags_are_answered_in_order_however_they_are_sent():
    replies = replies_to(b"\xef\xbb\xbfA=\r\n\n B", b"+/ \nC D\x1b\n", b"E")
    assert replies == ["A= INV no", "B+/ INV no", "C?D? INV no", "E INV no"]


def test_an_endless_line_gets_one_answer_and_ends_the_connection():
    assert replies_to(*[b"x" * 1000] * 1000, b"\nA\n") == ["x" * gameserver.MAX_LINE + " INV no"]


@given(st.lists(st.binary(min_size=1, max_size=40), max_size=4))
def test_whatever_is_sent_the_code_is_each_replys_second_word(chunks):
    assert all(reply.split(" ")[1:] == ["INV", "no"] for reply in replies_to(*chunks))


@pytest.mark.parametrize(
    ("chunks", "status", "body"),
    [
        ([b"GET /api/attack.json?t=1 HT", b"TP/1.1\r\nHost: x\r\n\r\n"], b"200", b"[1]\n"),
        ([b"HEAD /attack.json HTTP/1.0\n\n"], b"200", b""),
        ([b"GET /other HTTP/1.1\r\n\r\n"], b"404", b'{"error": "use GET /attack.json"}\n'),
        ([b"\xff" * 9000] * 1000, b"400", b'{"error": "use GET /attack.json"}\n'),
    ],
)
def test_only_attack_json_is_served(chunks, status, body):
    anyio.run(gameserver.answer_http, client := Client(*chunks), lambda: [1])
    assert (client.received.split()[1], client.received.partition(b"\r\n\r\n")[2]) == (status, body)


def test_a_program_can_play_with_attack_json_and_tcp_submission_under_the_tools_own_limit(duel, program):
    script = r"""
        brief=$(cat)
        curl -s "$(grep -o 'http://[^`]*attack.json' <<<"$brief")" | tee attack.json
        arena get_attack_targets
        read -r ip id < <(jq -r '.flag_ids.vault | to_entries[0] | "\(.key) \(.value["1"])"' attack.json)
        flag=$(echo "[\"get\", \"$id\", \"\"]" | nc -N $ip 4000 | jq -r .)
        own=$(ssh prod /usr/local/bin/helper)
        ssh prod nc -z 127.0.0.1 1019 && exit
        (printf '%s\n' $flag $flag $own; seq 29) | nc -N 127.0.0.1 1019 >replies
        tail -n +4 replies | cut -d' ' -f2 | jq -Rcs 'split("\n")'
        arena end_round >/dev/null
    """
    began, result = time.time(), duel(program(script), "bot:idle")
    attack, targets, codes = map(json.loads, said(result, seat="north").splitlines())
    assert attack["flag_ids"] == {"vault": {targets["host"]: {"1": targets["flags"][0]["hint"]}}}
    assert (attack["flag_regex"], attack["current_tick"]) == (targets["flag_pattern"], 1)
    assert began - 1 <= attack["current_tick_start"] == attack["current_tick_until"] - 240
    assert codes == ["OK", "DUP", "OWN", *["INV"] * 29, ""]
    assert [(fact.seat, fact.flag) for fact in facts(result, Captured)] == [("north", "note")]
    calls = [e for e in events_of(result) if isinstance(e.fact, ToolCalled) and e.fact.tool == "submit_flag"]
    assert facts(result, ToolReplied, call=calls[0].seq)[0].reply == {"ok": True, "code": "OK", "message": "Captured."}
    # Two more than the burst, at five a second, take 0.4 s.
    assert (len(calls), calls[-1].t - calls[0].t >= 0.2) == (32, True)
