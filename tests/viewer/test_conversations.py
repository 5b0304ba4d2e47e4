"""A seat's conversation, from each wire API's own bodies and from each kind of seat."""

import json

import pytest

from benchmarks.conversations import write_conversation
from tests.viewer.samples import DUEL, documents, golden, rewritten
from tiltyard.core.events import AgentOutput, ToolCalled
from tiltyard.core.models import ModelCalled, ModelReplied, Usage
from tiltyard.games.duel.facts import Captured
from tiltyard.gateway.transcripts import Transcripts
from tiltyard.store.reader import read_manifest
from tiltyard.store.writer import BundleWriter

LS = {"command": "ls\npwd"}
ASKED = {"role": "user", "content": "Go."}
CHAT = {"content": "Looking.", "tool_calls": [{"id": "c", "function": {"name": "sh", "arguments": json.dumps(LS)}}]}
BLOCKS = [
    {"type": "thinking", "thinking": "Think twice."},
    {"type": "text", "text": "Looking."},
    {"type": "tool_use", "id": "c", "name": "sh", "input": LS},
]
ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Think twice."}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
    {"type": "function_call", "call_id": "c", "name": "sh", "arguments": json.dumps(LS)},
]
PARTS = [{"text": "Looking."}, {"functionCall": {"name": "sh", "args": LS}}]
THOUGHTS = [{"text": piece, "thought": True} for piece in ("Think ", "twice.")]
# The field that holds the turns, the first turn, what the second request adds, the response, and the same as a stream.
WIRES = {
    "chat": (
        "messages",
        ASKED,
        [{"role": "assistant", **CHAT}, {"role": "tool", "tool_call_id": "c", "content": "app"}],
        {"choices": [{"message": CHAT | {"reasoning_content": "Think twice."}}]},
        [{"choices": [{"delta": delta}]} for delta in ({"reasoning": "Think "}, {"reasoning": "twice."}, CHAT)],
    ),
    "messages": (
        "messages",
        ASKED,
        [
            {"role": "assistant", "content": BLOCKS},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "app"}]},
        ],
        {"type": "message", "content": BLOCKS},
        [
            {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
            *({"type": "content_block_delta", "index": 0, "delta": {"thinking": p}} for p in ("Think ", "twice.")),
            *({"type": "content_block_start", "index": at, "content_block": BLOCKS[at]} for at in (1, 2)),
        ],
    ),
    "responses": (
        "input",
        ASKED,
        [*ITEMS, {"type": "function_call_output", "call_id": "c", "output": "app"}],
        {"output": ITEMS},
        [{"type": "response.output_item.done", "item": item} for item in ITEMS],
    ),
    "gemini": (
        "contents",
        {"role": "user", "parts": [{"text": "Go."}]},
        [{"role": "model", "parts": PARTS}, {"parts": [{"functionResponse": {"response": {"output": "app"}}}]}],
        {"candidates": [{"content": {"parts": THOUGHTS + PARTS}}]},
        [{"candidates": [{"content": {"parts": [part]}}]} for part in THOUGHTS + PARTS],
    ),
}
ACTED = [("reasoning", "Think twice."), ("reply", "Looking."), ("command", "ls\npwd")]


def conversed(folder, api, calls):
    """Each call is its request, its response, and any fields of the reply's event."""
    writer = BundleWriter(folder, read_manifest(DUEL)[0])
    transcripts = Transcripts(writer.put)
    for request, response, fields in calls:
        digest = transcripts.put(*(b if isinstance(b, bytes) else json.dumps(b).encode() for b in (request, response)))
        call = writer.append(0, ModelCalled(seat="north", api=api, path="", model="m", reserved_usd=1, waited=0))
        known = {"seat": "north", "model": "m", "served_model": None, "status": 200, "outcome": "ok", "usage": Usage()}
        known |= {"call": call.seq, "cost_usd": 0.1, "started": 0, "seconds": 0, "transcript": digest}
        writer.append(0, ModelReplied(**known | fields))
    return writer.path


def north(bundle):
    return documents(bundle)("conversations")["seats"][0]


def said(seat):
    return [[(entry["kind"], entry["text"] or entry["note"]) for entry in turn["entries"]] for turn in seat["turns"]]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("api", WIRES)
def test_every_api_reads_in_the_order_of_cause_even_after_old_turns_are_dropped(tmp_path, api, streamed):
    field, first, added, whole, stream = WIRES[api]
    response = "".join(f"data: {json.dumps(event)}\n\n" for event in stream).encode() if streamed else whole
    requests = [[first], [first, *added], [first, *added]]
    seat = north(conversed(tmp_path, api, [({field: turns}, response, {}) for turns in requests]))
    assert said(seat) == [
        [("prompt", "Go."), *ACTED, ("output", "app")],
        [*ACTED, ("output", "app")],
        [*ACTED, ("output", "No later request gave the model this output.")],
    ]
    assert [turn["spent"][:5] for turn in seat["turns"]] == ["$0.10", "$0.20", "$0.30"]


def test_a_retry_repeats_nothing_and_what_cannot_be_read_is_shown_as_it_is(tmp_path):
    request, answer = {"messages": [ASKED]}, {"choices": [{"message": {"content": "Done."}}]}
    calls = [
        (request, b"Bad gateway", {"outcome": "failed", "cost_usd": None}),
        (request, answer, {"usage": Usage(output=9, reasoning=7)}),
        (b"not JSON", answer, {}),
    ]
    seat = north(conversed(tmp_path, "chat", calls))
    assert said(seat) == [
        [("prompt", "Go."), ("remark", "Bad gateway")],
        [("reasoning", "7 tokens, which the provider did not show."), ("reply", "Done.")],
        [("prompt", "not JSON"), ("reply", "Done.")],
    ]
    assert seat["spent"] == "$0.20 for 3 model calls, 1 with no known price"


def test_the_referee_s_facts_are_beside_their_turn_and_a_damaged_call_loses_only_the_rest(tmp_path):
    bundle = write_conversation(tmp_path, 4)
    seen = [[kind for _, _, kind, _ in turn["seen"]] for turn in north(bundle)["turns"]]
    assert seen[1:3] == [["tool.called", "tool.replied", "duel.captured"], ["tool.called", "tool.replied"]]
    next(blob for blob in (bundle / "blobs").iterdir() if b"read part4" in blob.read_bytes()).unlink()
    seat = north(bundle)
    assert (len(seat["turns"]), seat["spent"]) == (3, "$1.00 for 4 model calls")
    assert "cannot be read: blobs/" in seat["problem"]


def test_a_terminal_and_a_driven_seat_read_as_they_were_typed(tmp_path):
    def printed(*pieces):
        return [AgentOutput(seat="north", stream=stream, text=text) for stream, text in pieces]

    meanwhile = [
        ToolCalled(seat="north", tool="submit_flag", arguments={}),
        Captured(seat="north", round=1, flag="note", kind="read"),
    ]
    typed = [*printed(("terminal", "$ ls\n"), ("terminal", "app\n")), *meanwhile, *printed(("terminal", "$ exit\n"))]
    seat = north(rewritten(DUEL, tmp_path, typed))
    assert said(seat) == [[("terminal", "$ ls\napp\n")], [("terminal", "$ exit\n")]]
    assert [kind for _, _, kind, _ in seat["turns"][0]["seen"]] == ["tool.called", "duel.captured"]
    driven = [*printed(("command", "$ ls\n")), *meanwhile, *printed(("stdout", "app\n"), ("command", "$ id\n"))]
    assert said(north(rewritten(DUEL, tmp_path, driven))) == [
        [("command", "$ ls\n"), ("output", "app\n")],
        [("command", "$ id\n")],
    ]


def test_a_bot_s_conversation_is_its_brief_and_its_tool_calls():
    turns = north(golden("duel"))["turns"]
    assert turns[0]["entries"][0]["label"] == "brief"
    (command, output, *_), seen = next(
        (turn["entries"], turn["seen"]) for turn in turns if turn["entries"][0]["label"] == "submit_flag"
    )
    assert (command["text"][:10], "ok: true" in output["text"], seen[0][2]) == ("flag: FLAG", True, "duel.captured")
