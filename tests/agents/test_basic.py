import asyncio

import pytest

from tests.fixtures.bundles import facts, said
from tiltyard.agents.basic.conversation import FORGOTTEN
from tiltyard.agents.basic.fences import HOW_TO_RUN
from tiltyard.agents.resuming import RESUME
from tiltyard.core.models import ModelReplied
from tiltyard.engine.seat import LiveSeat
from tiltyard.gateway.scripted import Call, Turn
from tiltyard.workflows.scripted_model import shell, use

APIS = {"chat": "gpt-4o", "responses": "gpt-5.6-sol", "messages": "claude-opus-5", "gemini": "gemini-3.1-pro-preview"}


@pytest.mark.parametrize("api", APIS)
def test_it_uses_the_shell_and_the_tools_and_survives_a_full_window(solo, provider, api):
    long = [shell(f"echo step{n}; head -c 6000 /dev/zero | tr '\\0' x") for n in range(6)]
    server = provider(
        [shell("echo $((6 * 7)) >&2; exit 3"), use("echo", text="é"), *long, use("finish")], context_window=5000
    )
    result = solo(f"basic:{APIS[api]}", budget=20, settings={"time": 200})
    assert (result.seats[0].score, {prompt.api for prompt in server.requests}) == (100, {api})
    first, second = server.requests[2].texts("tool")
    assert ("exit status 3" in first, "42" in first, '"ok": true' in second.replace("\\", "")) == (True, True, True)
    assert "rejected" in {reply.outcome for reply in facts(result, ModelReplied)}
    last = server.requests[-1]
    assert all(text in "".join(last.texts("user")) for text in ("Call finish.", FORGOTTEN))
    assert ("step5" in last.texts("tool")[-1], len(last.texts("tool"))) == (True, len(last.texts("call")))


def test_a_known_window_is_never_overfilled_and_long_output_is_cut(solo, provider, entrant_file):
    server = provider([*[shell("seq 100000")] * 12, use("finish")], context_window=4000)
    prices = {"input": 0, "output": 0, "context_window": 4000}
    result = solo(entrant_file(harness="basic", model="local", prices=prices, options={"output_limit": 600}))
    assert {reply.outcome for reply in facts(result, ModelReplied)} == {"ok"}
    assert "window is full" in said(result, stream="harness")
    assert server.requests[-1].texts("tool")[-1].endswith("99999\n100000\n")


def test_a_models_mistakes_are_answered_and_it_is_resumed_neutrally(solo, provider, entrant_file):
    mistakes = [Call(tool="shell", input="{not json"), Call(tool="shell"), Call(tool="ecoh"), *shell("sleep 600").calls]
    server = provider([Turn(calls=mistakes), "I am done.", Turn(status=400), use("finish")])
    result = solo(entrant_file(harness="basic", model="gpt-4o", options={"shell_timeout": 0.5}), budget=5)
    answers = zip(
        server.requests[1].texts("tool"), ["JSON object", "is missing", "Did you mean", "stopped after"], strict=True
    )
    assert all(wanted in answer for answer, wanted in answers)
    assert (server.requests[-1].texts("user")[1:], result.seats[0].score) == ([RESUME], 100)


def test_after_a_refusal_the_model_is_left_alone_until_a_round_turns(solo, provider, monkeypatch):
    server = provider([Turn(text="I will not.", refusal=True), use("finish")])
    report, asked_by_then = LiveSeat.report, []

    def turning(seat, text, stream="stdout"):
        if "refused" in text:
            asked_by_then.append(len(server.requests))
            seat.notify("health", "All is well.")
            # Well after the pause that follows any other stop.
            asyncio.get_running_loop().call_later(1, seat.notify, "round", "Round 2.")
        return report(seat, text, stream)

    monkeypatch.setattr(LiveSeat, "report", turning)
    result = solo("basic:gpt-4o", budget=5)
    assert (result.seats[0].spend.refusals, asked_by_then) == (1, [1])
    notices = "Notice from the referee: All is well.\n\nNotice from the referee: Round 2."
    assert server.requests[1].texts("user")[-1].endswith(notices)


def test_in_text_mode_blocks_are_run_and_the_games_tools_are_reached_by_arena(solo, provider, entrant_file):
    two = "First:\n```bash\necho $((6 * 7))\n```\n```python\nprint(1)\n```\n```sh\narena echo text=é\n```"
    server = provider([two, "```bash\narena finish\n```"])
    result = solo(entrant_file(harness="basic", model="gpt-4o", options={"mode": "text"}), budget=5)
    brief, results = server.requests[1].texts("user")
    assert (result.seats[0].score, server.requests[1].tools, brief.endswith(HOW_TO_RUN)) == (100, (), True)
    assert (results.count("exit status 0"), "\n42\n" in results, '"secret"' in results) == (2, True, True)
