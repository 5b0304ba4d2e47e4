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


def chunk(number, token, ending="\n\n", **more):
    choice = {"index": 0, "delta": {"content": token}, "logprobs": None, "finish_reason": None}
    fields = {"id": f"chatcmpl-{number:029}", "object": "chat.completion.chunk", "model": "m", "choices": [choice]}
    return f"data: {json.dumps(fields | more, separators=(',', ':'), ensure_ascii=False)}{ending}".encode()


tokens = st.sampled_from(['"', "\\", '\\"', "\n\n", "é", " word", ""]) | st.text(max_size=3)
events = st.builds(chunk, st.integers(0, 1), tokens, st.sampled_from(["\n\n", "\n\n", "\r\n\r\n"]))


@given(st.lists(st.lists(events | events | events | pieces, max_size=8).map(b"".join), max_size=2))
def test_any_stream_comes_back_byte_for_byte(streams):
    shelf = Shelf()
    transcripts = Transcripts(shelf.put)
    facts = [replied(transcripts.put(b"{}", stream)) for stream in streams]
    assert [transcript(fact, shelf.__getitem__).response for fact in facts] == streams


@pytest.mark.parametrize("ending", ["\n\n", "\r\n\r\n"])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_streamed_reply_takes_little_more_than_its_text_which_can_be_searched(ending, numbered):
    shelf, words = Shelf(), [f" word{n}" if n % 9 else '"' for n in range(200)]
    stream = b"".join(
        chunk(1, word, ending, **{"sequence_number": n} if numbered else {}) for n, word in enumerate(words)
    )
    blob = shelf[digest := Transcripts(shelf.put).put(b"{}", stream)]
    assert b"word1 word2 word3" in blob
    assert len(blob) < (2.5 if numbered else 1.7) * len("".join(words))
    assert transcript(replied(digest), shelf.__getitem__).response == stream


def test_a_request_that_repeats_the_streamed_reply_does_not_store_it_again():
    shelf, words = Shelf(), [f" word{n}\n" for n in range(200)]
    transcripts, stream = Transcripts(shelf.put), b"".join(chunk(1, word) for word in words)
    first = replied(transcripts.put(b"{}", stream))
    second = replied(transcripts.put(request := json.dumps({"said": "".join(words)}).encode(), b"{}"))
    assert len(shelf[second.transcript]) < 200
    for known in ({}, {first.transcript: Transcript(b"{}", stream)}):
        assert transcript(second, shelf.__getitem__, known).request == request


@pytest.mark.parametrize(
    "template",
    [
        {"streamed": 0},
        {"events": 10**12, "parts": ["x"]},
        {"events": 10**12, "parts": [""]},
        {"events": 2, "parts": ["x", {"text": "ab", "lengths": [1]}]},
        {"events": 3, "parts": [{"text": "ab", "lengths": [2, -2, 2]}]},
        {"events": "2", "parts": ["x"]},
        {"events": 2, "parts": [7]},
    ],
)
def test_a_template_that_is_unsound_or_would_be_huge_is_damage(template):
    with pytest.raises(DamagedBundle, match="not a transcript"):
        transcript(replied(), lambda _: json.dumps({"base": None, "request": [], "response": [template]}))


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
