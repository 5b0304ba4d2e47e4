"""The scripted server, as the providers' own clients and pydantic-ai see it."""

import anthropic
import httpx
import openai
import pytest
from google import genai
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tests.gateway.rig import APIS, MODELS, TOKEN, request, seated
from tiltyard.core.models import Usage
from tiltyard.gateway.scripted import Call, Script, ScriptedServer, Turn
from tiltyard.store import documents

pytestmark = pytest.mark.anyio
USAGE = Usage(input=100, cache_read=40, output=30, reasoning=10)


def client_model(api, url):
    if api == "messages":
        return AnthropicModel(MODELS[api], provider=AnthropicProvider(api_key=TOKEN, base_url=url))
    if api == "gemini":
        return GoogleModel(MODELS[api], provider=GoogleProvider(api_key=TOKEN, base_url=url))
    kind = OpenAIChatModel if api == "chat" else OpenAIResponsesModel
    return kind(MODELS[api], provider=OpenAIProvider(api_key=TOKEN, base_url=f"{url}/v1"))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
async def test_pydantic_ai_runs_a_tool_through_the_gateway(api, stream):
    turns = [
        Turn(calls=[Call(tool="double", arguments={"n": 21})], usage=USAGE),
        Turn(text="It is 42. " * 4, usage=USAGE),
    ]

    def double(n: int) -> str:
        return f"got {2 * n}"

    async with seated(api, turns) as rig:
        agent = Agent(client_model(api, rig.url), tools=[double], instructions="Be brief.")
        if stream:
            async with agent.run_stream("Double 21.") as result:
                output = await result.get_output()
        else:
            output = (result := await agent.run("Double 21.")).output
    assert output == "It is 42. " * 4
    usage = result.usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (200, 80, 60)
    assert rig.spend.usage == USAGE + USAGE
    last = rig.provider.requests[-1]
    assert [message.role for message in last.messages] == ["system", "user", "call", "tool"]
    assert "got 42" in last.texts("tool")[0]
    assert "n" in last.tool("double").parameters["properties"]


def test_the_openai_client_assembles_custom_and_namespaced_calls():
    tools = [{"type": "namespace", "name": "mcp__arena", "tools": [{"type": "function", "name": "submit"}]}]
    extra = {"type": "additional_tools", "role": "developer", "tools": [{"type": "custom", "name": "exec"}]}
    turn = Turn(text="On it.", calls=[Call(tool="exec", input="1 + 1"), Call(tool="submit", arguments={"flag": "F"})])
    with ScriptedServer([turn]) as server:
        client = openai.OpenAI(api_key="k", base_url=f"{server.url}/v1")
        with client.responses.stream(model="m", input=[extra], tools=tools) as stream:
            _, custom, function = stream.get_final_response().output
    assert (custom.type, custom.input) == ("custom_tool_call", "1 + 1")
    assert (function.namespace, function.name, function.arguments) == ("mcp__arena", "submit", '{"flag": "F"}')


def test_the_output_limit_cuts_the_answer_short():
    with ScriptedServer(["word " * 100]) as server:
        client = anthropic.Anthropic(api_key="k", base_url=server.url)
        with client.messages.stream(model="m", max_tokens=5, messages=[{"role": "user", "content": "hi"}]) as stream:
            message = stream.get_final_message()
    assert (message.stop_reason, message.usage.output_tokens, message.content[0].text) == ("max_tokens", 5, "word " * 4)


def test_a_full_context_window_is_the_providers_own_error():
    with ScriptedServer(context_window=100) as server:
        client = genai.Client(api_key="k", vertexai=False, http_options={"base_url": server.url})
        assert client.models.generate_content(model="m", contents="short").text == "Done."
        assert client.models.count_tokens(model="m", contents="long " * 200).total_tokens > 250
        with pytest.raises(genai.errors.ClientError, match="exceeds the maximum number of tokens"):
            client.models.generate_content(model="m", contents="long " * 200)


def test_a_yaml_script_keeps_its_turns_for_requests_that_offer_tools():
    text = b"version: 1\nturns:\n  - calls: [{tool: shell, arguments: {command: ls}}]\n  - Listed.\naside: A title\n"
    script = documents.parse(text, "script.yaml").read_as(Script)
    tools = [{"type": "function", "function": {"name": "arena_shell"}}]
    with ScriptedServer(script) as server:
        calls = [request("chat", **extra) for extra in ({}, {"tools": tools}, {"tools": tools}, {"tools": tools})]
        said = [httpx.post(server.url + path, json=body).json()["choices"][0]["message"] for path, body in calls]
    assert [message["content"] for message in said] == ["A title", None, "Listed.", "Done."]
    assert said[1]["tool_calls"][0]["function"] == {"name": "arena_shell", "arguments": '{"command": "ls"}'}


def test_a_wrong_key_and_a_failing_script_are_errors_for_the_client():
    path, body = request("chat")
    with ScriptedServer(lambda prompt: prompt.texts("tool")[0], key="right") as server:
        replies = [httpx.post(server.url + path, json=body, headers={"x-api-key": key}) for key in ("wrong", "right")]
    assert [reply.status_code for reply in replies] == [401, 400]
    assert "IndexError" in server.errors[0]
