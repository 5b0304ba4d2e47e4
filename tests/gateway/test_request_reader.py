import json

from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import APIS as NAMES
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.messages import request_messages
from tiltyard.gateway.request_reader import RequestReader

# Long enough that requests which begin with it are taken for one conversation.
FIRST = "brief " * 1000
TEXTS = st.lists(st.sampled_from(["a", "ab", 'é"],', '"messages": [', None]), max_size=5)


def turn(text):
    return text and {"role": "user", "content": text, "parts": [{"text": text}]}


@given(st.sampled_from(NAMES), st.lists(TEXTS, max_size=5), st.sampled_from([None, 1]), st.booleans())
def test_it_reads_what_a_whole_reading_does_and_skips_only_what_it_has_seen(api, requests, indent, decoy):
    reader, field, seen = RequestReader(), APIS[api].turns_field, set()
    for texts in requests:
        body = {"metadata": {field: [turn("decoy")]} if decoy else {}, field: list(map(turn, [FIRST, *texts]))}
        request = json.dumps(body | {"system": "rules", "instructions": "rules"}, indent=indent).encode()
        messages, known = reader.read(api, request)
        assert messages == request_messages(api, request)
        assert {messages[at] for at in known} <= seen
        seen |= set(messages)


def test_only_the_new_turns_are_parsed():
    reader = RequestReader()
    requests = ([FIRST], [FIRST, "a", "b"], ["aside"], [FIRST, "a", "c"])
    read = [reader.read("chat", json.dumps({"messages": list(map(turn, texts))}).encode()) for texts in requests]
    assert [len(known) for _, known in read] == [0, 1, 0, 2]
