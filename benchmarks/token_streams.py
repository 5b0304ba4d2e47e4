"""A chat whose replies are streamed as OpenAI streams them, with one token in an event of some 270 bytes."""

import json
import random

from tiltyard.gateway.bodies import Json

EVENTS = 200
_WORDS = (
    "handler", "returns", "the", "owner", "session", "cookie", "before", "checking", "a", "note", "tenant", "query",
    "so", "patch", "that", "function", "and", "restart", "service", "header",
)  # fmt: skip


def reply(number: int) -> tuple[str, list[bytes]]:
    """The text and the events of one turn's reply, which are the same whenever they are made."""
    chance = random.Random(number)
    tokens = [f" {word}" for word in chance.choices(_WORDS, k=EVENTS)]
    head = {"id": f"chatcmpl-{chance.getrandbits(116):029x}", "object": "chat.completion.chunk", "created": 1 << 30}
    head |= {"model": "m", "service_tier": "default", "system_fingerprint": "fp_0123456789"}

    def event(delta: Json, finish: str | None = None) -> Json:
        return {"choices": [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}], "usage": None}

    events = [event({"role": "assistant", "content": ""}), *(event({"content": token}) for token in tokens)]
    events += [
        event({}, "stop"),
        {"choices": [], "usage": {"prompt_tokens": 600 * number, "completion_tokens": EVENTS}},
    ]
    lines = [*(json.dumps(head | each, separators=(",", ":")) for each in events), "[DONE]"]
    return "".join(tokens), [f"data: {line}\n\n".encode() for line in lines]


class Chat:
    """It grows by about 2 KB a turn: the reply, and 13 lines of source code that a command printed."""

    def __init__(self) -> None:
        self._chance, self._messages = random.Random(0), [json.dumps({"role": "user", "content": "Mend the service."})]

    def request(self) -> bytes:
        settings = '"model": "m", "max_tokens": 4096, "stream": true, "stream_options": {"include_usage": true}'
        return f'{{{settings}, "messages": [{", ".join(self._messages)}]}}'.encode()

    def go_on(self, said: str) -> None:
        names = (f"{self._chance.getrandbits(32):08x}" for _ in range(13))
        output = "".join(f'def get_{name}(row): return {{"key": row["{name[:4]}"]}}\n' for name in names)
        turns = (("assistant", said), ("user", output))
        self._messages += [json.dumps({"role": role, "content": text}) for role, text in turns]
