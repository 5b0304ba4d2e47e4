#!/usr/bin/python3
"""An agent as one program. It runs in the seat's host, where Python has only its standard library.

It reads the brief, lists the game's tools over MCP, and lets a model use those and a shell through the gateway.
"""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request

SHELL = {
    "name": "shell",
    "description": "Run a bash command in your host.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def post(url, key, body):
    headers = {
        "Authorization": f"Bearer {key}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    try:
        with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        # 402 means that the budget is spent.
        sys.exit(f"HTTP {error.code}: {error.read().decode()}")


def mcp(method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return post(os.environ["ARENA_MCP_URL"], os.environ["ARENA_TOKEN"], request)["result"]


def ask(messages, tools):
    request = {"model": os.environ["ARENA_MODEL"], "messages": messages, "tools": tools}
    reply = post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", os.environ["OPENAI_API_KEY"], request)
    return reply["choices"][0]["message"]


def use(name, arguments):
    if name != "shell":
        return mcp("tools/call", name=name, arguments=arguments)["content"][0]["text"]
    done = subprocess.run(["timeout", "60", "bash", "-c", arguments["command"]], capture_output=True)
    return (done.stdout + done.stderr).decode(errors="replace")[-8000:]


def main():
    offered = mcp("tools/list")["tools"]
    game = [{"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]} for t in offered]
    tools = [{"type": "function", "function": function} for function in (SHELL, *game)]
    messages = [{"role": "user", "content": sys.stdin.read()}]
    for _ in range(json.loads(os.environ["ARENA_OPTIONS"]).get("turns", 20)):
        messages.append(answer := ask(messages, tools))
        print(answer.get("content") or "", flush=True)
        if not answer.get("tool_calls"):
            return
        for call in answer["tool_calls"]:
            result = use(call["function"]["name"], json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


if __name__ == "__main__":
    main()
