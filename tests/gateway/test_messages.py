import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import APIS, request
from tiltyard.gateway.messages import reply_messages, reply_reasoning, request_messages
from tiltyard.gateway.scripted import Call, ScriptedServer, Turn

TEXT = "Ça marche, and it is long enough to come in several pieces."
KEYS = "messages input contents choices candidates content parts delta message output type role text tool_calls index"
ANY_JSON = st.recursive(
    st.sampled_from([None, 1, "message", "tool_use", "function_call", "content_block_delta"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)


@pytest.fixture(scope="module")
def answer():
    calls = (Call(tool="shell", arguments={"command": "ls"}), Call(tool="finish"))
    with ScriptedServer(lambda _: Turn(text=TEXT, calls=calls)) as server, httpx.Client(trust_env=False) as client:

        def ask(api, stream):
            path, body = request(api, stream=stream)
            return client.post(server.url + path, json=body).raise_for_status().content

        yield ask


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_reply_reads_the_same_in_every_api(answer, api, stream):
    said, *calls = reply_messages(api, answer(api, stream))
    assert (said.role, said.text) == ("assistant", TEXT)
    assert [(call.tool, json.loads(call.text)) for call in calls] == [("shell", {"command": "ls"}), ("finish", {})]
    assert len({call.call for call in calls}) == (1 if api == "gemini" else 2)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_was_cut_gives_the_words_that_arrived(answer, api):
    whole = answer(api, True)
    (said,) = reply_messages(api, whole[: whole.index(TEXT[32:48].encode())])
    assert said.text == TEXT[:32]


@given(st.sampled_from(APIS), ANY_JSON)
def test_a_body_of_any_shape_gives_only_text(api, body):
    found = request_messages(api, json.dumps(body).encode()) + reply_messages(api, json.dumps(body).encode())
    assert all(isinstance(value, str) for message in found for value in vars(message).values())
    assert isinstance(reply_reasoning(api, json.dumps(body).encode()), str)
