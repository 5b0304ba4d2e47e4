"""What a bundle keeps of each call, and what is derived from it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.core.errors import DamagedBundle
from tiltyard.core.events import Event
from tiltyard.core.models import ModelReplied, Transcript, Usage, spend, transcript
from tiltyard.core.values import sha256
from tiltyard.gateway.transcripts import Transcripts


def replied(digest="sha256:" + "0" * 64, **fields):
    plain = {"seat": "red", "outcome": "ok", "cost_usd": 0.1, "started": 0, "seconds": 1}
    return ModelReplied(
        call=0, model="m", served_model=None, status=200, usage=Usage(), transcript=digest, **plain | fields
    )


class Shelf(dict):
    def put(self, content):
        self[sha256(content)] = content
        return sha256(content)


pieces = st.sampled_from([b"}", b"\\n", b"a" * 60 + b"}", "é".encode() * 30, b"\xff\\", b"b\\n" * 2000]) | st.binary()
bodies = st.lists(pieces, max_size=6).map(b"".join)


@given(st.lists(st.tuples(bodies, bodies), max_size=5))
def test_any_bodies_come_back_byte_for_byte(calls):
    shelf = Shelf()
    transcripts = Transcripts(shelf.put)
    facts = [replied(transcripts.put(*call)) for call in calls]
    assert [transcript(fact, shelf.__getitem__) for fact in facts] == [Transcript(*call) for call in calls]


def as_messages(turns):
    marked = [{"role": "user", "content": [{"text": text}]} for text in turns]
    marked[-1]["cache_control"] = {"type": "ephemeral"}
    return {"nonce": len(turns), "messages": marked, "tools": [{"description": "long " * 500}]}


@pytest.mark.parametrize(
    "shape",
    [as_messages, lambda turns: {"input": "\n".join(turns)}, lambda turns: as_messages(["same " * 20] * len(turns))],
)
def test_late_turns_cost_no_more_to_store_than_early_ones(shape):
    shelf, turns, sizes = Shelf(), [], []
    transcripts = Transcripts(shelf.put)
    for turn in range(200):
        turns.append(f"turn {turn:3}: " + "text " * 20)
        request = json.dumps(shape(turns)).encode()
        sizes.append(len(shelf[digest := transcripts.put(request, b"{}")]))
        transcripts.put(json.dumps({"aside": f"a title for {turn}"}).encode(), b"{}")
    assert sum(sizes[150:]) < 1.1 * sum(sizes[50:100]) < 50 * 1000
    assert transcript(replied(digest), shelf.__getitem__).request == request


@pytest.mark.parametrize("blob", [b"[", b"{}", b'{"base": null, "request": [7], "response": []}'])
def test_a_blob_that_is_no_transcript_is_damage(blob):
    with pytest.raises(DamagedBundle, match="not a transcript"):
        transcript(replied(), lambda _: blob)


def test_lost_time_includes_back_off_and_counts_overlaps_once():
    facts = [
        replied(outcome="rate_limited", started=0, seconds=1),
        replied(outcome="failed", started=5, seconds=10),
        replied(outcome="failed", started=6, seconds=10),
        replied(started=500),
        replied(seat="blue", cost_usd=None),
    ]
    spent = spend(Event(seq, 0, fact) for seq, fact in enumerate(facts))
    red, blue = spent["red"], spent["blue"]
    assert (red.seconds_lost_to_rate_limits, red.seconds_lost_to_errors, red.cost_usd) == (5, 11 + 60, 0.4)
    assert (blue.calls, blue.unpriced, blue.cost_usd) == (1, 1, 0)
