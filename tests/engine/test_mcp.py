import json
import subprocess
import sys

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

import tiltyard
from tests.fixtures.bundles import VAULT, facts, said
from tests.fixtures.solo import Scripted, Solo
from tiltyard.core.events import LimitReached, ToolCalled, ToolReplied
from tiltyard.engine.http_server import MAX_CONNECTIONS
from tiltyard.engine.seat import CALL_BURST

RAW = """
import http.client, json, os, socket, time
def send(body, token=os.environ["ARENA_TOKEN"]):
    line = http.client.HTTPConnection("127.0.0.1", 1023)
    kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    line.request("POST", "/mcp", body, {"Authorization": f"Bearer {token}", **kinds})
    return line
def request(tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
def call(tool, **arguments):
    return json.loads(json.load(send(request(tool, **arguments)).getresponse())["result"]["content"][0]["text"])
"""


@pytest.fixture
def raw(solo, program):
    finish = '\nwhile os.system("arena finish >/dev/null"): pass'
    return lambda script: solo(program(RAW + script + finish, "/usr/bin/python3 -u"), settings={"time": 200})


async def tunnel(seat, line):
    """Carries a connection from the test's loopback to the MCP port in the seat's host."""
    process = await seat.host.spawn(["nc", "127.0.0.1", "1023"])

    async def copy(source, sink):
        try:
            async for chunk in source:
                await sink.send(chunk)
        except anyio.BrokenResourceError:
            pass
        group.cancel_scope.cancel()

    async with line, anyio.create_task_group() as group:
        group.start_soon(copy, line, process.stdin)
        group.start_soon(copy, process.stdout, line)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_gets_the_same_tools_as_the_arena_command(solo, mode):
    seen = {}

    async def play(seat):
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        url = f"http://127.0.0.1:{listener.extra(anyio.abc.SocketAttribute.local_port)}/mcp"
        headers = {"Authorization": f"Bearer {seat.environment['ARENA_TOKEN']}"}
        async with listener, anyio.create_task_group() as group:
            group.start_soon(listener.serve, lambda line: tunnel(seat, line))
            async with (
                httpx2.AsyncClient(headers=headers, trust_env=False, timeout=100) as http,
                Client(streamable_http_client(url, http_client=http), mode=mode) as client,
            ):
                seen["tools"] = {tool.name: tool for tool in (await client.list_tools()).tools}
                seen["good"] = await client.call_tool("nudge", {"text": "é", "wait_for_previous": True})
                seen["bad"] = await client.call_tool("echo", {"txet": "a"})
            group.cancel_scope.cancel()
        seen["arena"] = json.loads((await seat.host.exec(["arena", "list_tools"])).stdout)["tools"]

    result = solo(Scripted(play), settings={"time": 200})
    assert list(seen["tools"]) == [tool["name"] for tool in seen["arena"]]
    assert seen["tools"]["echo"].input_schema["required"] == ["text"]
    assert (seen["good"].is_error, json.loads(seen["good"].content[0].text)["notices"][0]["text"]) == (False, "é")
    assert (seen["bad"].is_error, "Did you mean" in seen["bad"].content[0].text) == (True, True)
    assert [call.tool for call in facts(result, ToolCalled)] == ["nudge", "echo", "list_tools", "finish"]
    assert len(facts(result, ToolReplied)) == 4


def test_forged_malformed_and_huge_calls_are_refused_and_the_seat_plays_on(raw, capfd):
    result = raw("""
print(send(request("finish"), token="guess").getresponse().status)
print(send(b"\\xff not json").getresponse().status)
print(send(b"[" * 100000).getresponse().status)
print(call("echo", text="x" * 100_000)["ok"])
with socket.create_connection(("127.0.0.1", 1023)) as line:
    line.sendall(b"\\x1b]0;not http\\r\\n\\r\\n")
    print(line.recv(12).decode())
print(call("echo", text="still here")["text"])
""")
    assert said(result).splitlines() == ["401", "400", "400", "False", "HTTP/1.1 400", "still here"]
    assert {fact.limit for fact in facts(result, LimitReached)} == {"token", "size"}
    assert [call.tool for call in facts(result, ToolCalled)] == ["echo", "finish"]
    assert capfd.readouterr().err == ""


def test_mcp_calls_are_rate_limited(raw):
    result = raw("""
while (reply := call("echo", text="x" * 40_000))["ok"]: pass
print(reply["error"])
""")
    assert "too many calls" in said(result)
    assert CALL_BURST // 20 <= len(facts(result, ToolCalled, tool="echo")) < CALL_BURST


def test_a_wait_that_was_given_up_takes_no_notice(solo, program):
    script = """
waiting = send(request("wait_for_notice", timeout=600))
call("echo", text="the wait has arrived")
waiting.close()
call("echo", text="so has the hang-up")
print(call("nudge", text="mine")["notices"][0]["text"])
call("finish")
"""
    result = solo(program(RAW + script, "/usr/bin/python3 -u"))
    replies = [reply.reply.get("text") for reply in facts(result, ToolReplied)]
    assert (said(result), len(replies)) == ("mine\n", 5)
    assert None in replies[:3], "the wait ends with its caller, before any notice"


def test_a_seat_that_hoards_connections_blocks_only_its_own(raw):
    result = raw(f"""
call("echo", text="ready")
hoard = [socket.create_connection(("127.0.0.1", 1023)) for _ in range({MAX_CONNECTIONS})]
late = send(request("echo", text="late"))
os.system("arena echo text=early >/dev/null")
for line in hoard: line.close()
print(late.getresponse().status)
""")
    assert [call.arguments["text"] for call in facts(result, ToolCalled, tool="echo")] == ["ready", "early", "late"]


def test_a_body_that_is_dear_to_parse_is_cut_off(raw):
    result = raw("""
line = socket.create_connection(("127.0.0.1", 1023))
line.sendall(b"POST /mcp HTTP/1.1\\r\\nHost: x\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n")
try:
    for _ in range(1000):
        line.sendall(b"1\\r\\n \\r\\n" * 100_000)
except OSError:
    print("cut off")
""")
    assert (said(result), result.seats[0].score) == ("cut off\n", 100)


def test_a_platform_fault_in_a_tool_voids_the_episode(solo, program, monkeypatch):
    play = Solo.play

    def failing(_):
        raise tiltyard.PlatformError("injected")

    async def spoiled(self, context):
        context.secret = failing
        await play(self, context)

    monkeypatch.setattr(Solo, "play", spoiled)
    result = solo(program(RAW + 'call("echo", text="x")', "/usr/bin/python3"))
    assert (result.status, result.reason) == ("void", "injected")


def test_a_duel_of_bots_and_programs_loads_no_model_or_http_library(tmp_path, program):
    script = f"""
import sys, tiltyard, tiltyard.cli.episodes
settings = dict(rounds=1, early_end=True, probe_interval="1h")
print(tiltyard.run({str(VAULT)!r}, ["bot:idle", {program("arena end_round")!r}], settings=settings).status)
print(*sorted({{"mcp", "uvicorn", "starlette", "aiohttp", "genai_prices", "pydantic_ai"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["complete"], done.stderr
