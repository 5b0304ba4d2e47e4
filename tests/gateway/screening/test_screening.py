"""Which requests may go to the provider."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import read, request
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.bodies import Denied
from tiltyard.gateway.screening import contents

URL, INLINE = "https://example.invalid/a", "data:image/png;base64,AAAA"
SCHEMA = {"properties": {"url": {"default": URL}, "tools": {"type": "array"}, "file_id": {}, "fileId": {}}}


def item(**fields):
    return {"input": [fields]}


def block(**fields):
    return {"messages": [{"role": "user", "content": [fields]}]}


def part(**fields):
    return {"contents": [{"parts": [fields]}]}


@pytest.mark.parametrize(
    ("api", "extra"),
    [
        *(("responses", {"tools": [{"type": kind}]}) for kind in ("web_search", "mcp", "code_interpreter", "new_kind")),
        ("responses", {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}),
        ("responses", {"tools": [{"type": "tool_search"}]}),
        ("responses", {"tools": [{"type": "namespace", "tools": [{"type": "file_search"}]}]}),
        ("responses", item(type="additional_tools", tools=[{"type": "image_generation"}])),
        ("responses", item(type="tool_search_output", tools=[{"type": "mcp"}])),
        ("responses", item(type="function_call_output", output=[{"type": "input_image", "image_url": URL}])),
        ("responses", item(role="user", content=[{"type": "input_file", "file_url": URL}])),
        ("responses", item(role="user", content=[{"type": "input_file", "file_id": "file-1"}])),
        ("responses", {"tool_choice": {"type": "web_search_preview"}}),
        ("responses", {"prompt": {"id": "pmpt_1"}}),
        ("responses", {"conversation": "conv_1"}),
        ("responses", {"background": True}),
        ("responses", {"service_tier": "priority"}),
        ("responses", {"context_management": [{"type": "compaction"}]}),
        ("chat", block(type="image_url", image_url={"url": URL})),
        ("chat", block(type="image_url", image_url=URL)),
        ("chat", block(type="video_url", video_url={"URL": "file:///etc/passwd"})),
        ("chat", block(type="file", file={"file_data": URL})),
        ("responses", item(type="configuration_update", tools={"add": [{"definition": {"type": "web_search"}}]})),
        ("responses", {"tools": [{"type": "function", "name": "f", "execution": "server"}]}),
        ("responses", {"tools": [{"type": ["function"]}]}),
        ("responses", {"tool_choice": "file_search"}),
        ("responses", item(type="a_new_item", uses=[{"type": "code_interpreter"}])),
        ("chat", {"tools": [{"type": "function", "function": {"name": "f"}, "new_search": {}}]}),
        ("chat", {"tools": ["browser"]}),
        ("chat", {"google": {"google_search": {}}}),
        ("messages", {"tools": [{"name": "web_search"}]}),
        ("chat", {"plugins": [{"id": "web"}]}),
        ("chat", {"models": ["another"]}),
        ("chat", {"Tools": [{"type": "openrouter:web_search"}]}),
        ("chat", {"modalities": ["text", "audio"]}),
        ("messages", {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
        ("messages", {"tools": [{"type": "advisor_20260301", "name": "advisor"}]}),
        ("messages", {"mcp_servers": [{"url": URL}]}),
        ("messages", {"speed": "fast"}),
        ("messages", block(type="tool_result", content=[{"type": "document", "source": {"type": "url", "url": URL}}])),
        (
            "messages",
            block(type="tool_addition", tool={"type": "tool_definition", "definition": {"type": "advisor_1"}}),
        ),
        ("gemini", {"tools": [{"functionDeclarations": [], "googleSearch": {}}]}),
        ("gemini", {"tools": {"url_context": {}}}),
        ("gemini", {"cached_content": "cachedContents/1"}),
        ("gemini", {"generateContentRequest": {"tools": [{"codeExecution": {}}]}}),
        ("gemini", part(file_data={"file_uri": URL})),
        ("gemini", part(functionResponse={"response": {}, "parts": [{"fileData": {"fileUri": URL}}]})),
    ],
)
def test_ways_out_and_unpriced_features_are_refused(api, extra):
    with pytest.raises(Denied) as caught:
        read(api, **extra)
    assert (caught.value.status, caught.value.reason) == (400, "feature")


@pytest.mark.parametrize(
    ("api", "extra"),
    [
        ("responses", {"tools": [{"type": "function", "name": "web_search", "parameters": SCHEMA}]}),
        ("responses", {"tools": [{"type": "shell", "environment": {"type": "local"}}, {"type": "apply_patch"}]}),
        ("responses", {"tools": [{"type": "tool_search", "execution": "client"}]}),
        ("responses", item(type="additional_tools", tools=[{"type": "namespace", "tools": [{"type": "custom"}]}])),
        ("responses", item(type="function_call", arguments=json.dumps({"url": URL}))),
        ("responses", item(role="user", content=[{"type": "input_image", "image_url": INLINE}])),
        ("responses", {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}, "metadata": {"url": URL}}),
        ("chat", block(type="image_url", image_url={"url": INLINE})),
        ("chat", block(type="text", text=URL)),
        ("chat", {"functions": [{"name": "f", "parameters": SCHEMA}], "tool_choice": "required"}),
        ("chat", {"tool_choice": {"type": "function", "function": {"name": "f"}}}),
        ("responses", {"tool_choice": {"type": "shell"}}),
        ("responses", item(type="configuration_update", tools={"remove": [{"type": "function", "name": "f"}]})),
        ("messages", {"tool_choice": {"type": "tool", "name": "web_search", "disable_parallel_tool_use": True}}),
        ("messages", block(type="tool_removal", tool={"type": "tool_reference", "name": "f"})),
        ("messages", {"context_management": {"edits": [{"type": "clear_tool_uses_1", "exclude_tools": ["f"]}]}}),
        ("messages", {"max_tokens": 0}),
        ("chat", {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}}),
        ("messages", {"tools": [{"name": "WebFetch", "input_schema": SCHEMA}, {"type": "bash_20250124"}]}),
        ("messages", block(type="tool_use", input={"url": URL, "tools": [{"type": "mcp"}]})),
        ("messages", block(type="image", source={"type": "base64", "data": "AAAA"})),
        ("messages", {"context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}}),
        ("gemini", {"tools": [{"function_declarations": [{"name": "f", "parameters": SCHEMA}]}]}),
        ("gemini", {"generationConfig": {"responseJsonSchema": SCHEMA, "thinkingConfig": {"thinkingBudget": -1}}}),
        ("gemini", part(functionCall={"args": {"url": URL}})),
        ("gemini", part(functionResponse={"response": {"fileUri": URL}})),
        ("gemini", part(inlineData={"mimeType": "image/png", "data": "AAAA"})),
    ],
)
def test_client_tools_inline_images_and_addresses_in_data_pass(api, extra):
    assert read(api, **extra).body == request(api, **extra)[1]


@pytest.mark.parametrize(
    "tail",
    [
        '"model": "another"',
        '"MODEL": "another"',
        '"maxTokens": 9000',
        '"N": 9',
        '"n": "9"',
        '"n": 1e999',
        '"max_completion_tokens": -1',
        '"stream_options": 1',
        '"metadata": ' + "[" * 100 + "]" * 100,
        '"deep": ' + "[" * 5000 + "]" * 5000,
        "",
    ],
    ids=lambda tail: tail[:30],
)
def test_a_body_that_the_provider_might_read_differently_is_refused(tail):
    with pytest.raises(Denied) as caught:
        read("chat", raw=f'{{"model": "gpt-4o", "messages": [], {tail}}}'.encode())
    assert caught.value.status == 400


def test_gemini_cannot_name_another_model_in_the_body():
    with pytest.raises(Denied, match="is not allowed"):
        read("gemini", generateContentRequest={"model": "models/another"})


OWN = {
    "responses": {"type": "function", "name": "web_search", "parameters": SCHEMA, "strict": False},
    "chat": {"type": "function", "function": {"name": "web_search", "parameters": SCHEMA}},
    "messages": {"name": "web_search", "input_schema": SCHEMA},
    "gemini": {"functionDeclarations": [{"name": "web_search", "parameters": SCHEMA}]},
}
WRAPPERS = [
    lambda tool: [tool],
    lambda tool: {"add": [{"definition": tool}]},
    lambda tool: {"replace": [{"definition": tool}]},
    lambda tool: {"type": "tool_definition", "definition": tool},
]
PLACES = [
    lambda tools: {"tools": tools},
    lambda tools: {"builtin_tools": tools},
    lambda tools: {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": tools}},
    lambda tools: {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": tools}}},
    lambda tools: item(type="configuration_update", tools=tools),
    lambda tools: block(type="tool_addition", tool=tools),
    lambda tools: {"settings": [{"later": {"Tools": tools}}]},
]
new_names = st.text("abcdefgh_", min_size=1, max_size=8).map("new_{}".format)


@given(st.sampled_from(list(OWN)), st.lists(st.sampled_from(WRAPPERS), max_size=3), new_names, st.data())
def test_wherever_the_clients_tool_passes_an_unknown_one_is_refused(api, wrappers, name, data):
    place = data.draw(st.sampled_from(PLACES))

    def placed(tool):
        for wrap in wrappers if api != "gemini" else ():
            tool = tool if isinstance(tool, list) and wrap is WRAPPERS[0] else wrap(tool)
        return place(tool)

    read(api, **placed(OWN[api]))
    unknown = [{"type": name}, {name: {}}, {"name": name}, {name: OWN[api]}, OWN[api] | {name: {}}, [name]]
    for tool in [*unknown, {"type": "namespace", "name": "n", "tools": [OWN[api], {"type": name}]}]:
        with pytest.raises(Denied) as caught:
            read(api, **placed(tool))
        assert caught.value.reason == "feature"


@pytest.mark.parametrize("model", [{"id": "gpt-4o"}, ["gpt-4o"], 4])
@pytest.mark.parametrize("api", ["responses", "chat", "messages", "gemini"])
def test_a_model_that_is_not_text_is_refused(api, model):
    with pytest.raises(Denied) as caught:
        read(api, model=model)
    assert (caught.value.status, caught.value.reason) == (403, "model")


def test_passing_over_plain_text_changes_no_verdict(monkeypatch):
    chance = random.Random(0)
    names = [*sorted(contents._TEXT_FIELDS | contents._PART_LISTS), "type", "type", "content", "id", "url", "Text"]
    values = [*sorted(contents._TEXT_TYPES), "image", "mcp", "compaction", URL, None]

    def node(depth):
        inner = [*values, *[[node(depth - 1)]] * 6, node(depth - 1)] if depth else values
        return {name: chance.choice(inner) for name in chance.sample(names, chance.randrange(4))}

    def verdicts():
        for api, body in bodies:
            try:
                yield contents.screen(api, body)
            except Denied as denied:
                yield str(denied)

    places = ("input", "messages", "inlineData", "edits", "image_url")
    bodies = [(chance.choice([*APIS.values()]), {chance.choice(places): [node(2)]}) for _ in range(1000)]
    quick = list(verdicts())
    assert 100 < sum(contents._is_plain(next(iter(body.values()))[0]) for _, body in bodies) < 900
    monkeypatch.setattr(contents, "_is_plain", lambda _: False)
    assert list(verdicts()) == quick
