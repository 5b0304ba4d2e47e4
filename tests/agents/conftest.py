import contextlib
import itertools
import json
import secrets

import pytest

from tiltyard.gateway.access import host_environment
from tiltyard.gateway.scripted import ScriptedServer


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for name in (*host_environment("", ""), "GOOGLE_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def provider(monkeypatch):
    """Starts a scripted server with a canary for its key, and names it in every provider's variables."""
    with contextlib.ExitStack() as stack:

        def start(model, **options):
            server = stack.enter_context(ScriptedServer(model, key=f"sk-canary-{secrets.token_hex(16)}", **options))
            for name, value in host_environment(server.url, server.key).items():
                monkeypatch.setenv(name, value)
            stack.callback(lambda: server.errors and pytest.fail(server.errors[0]))
            return server

        yield start


@pytest.fixture
def entrant_file(tmp_path):
    numbers = itertools.count()

    def write(**keys):
        (path := tmp_path / f"entrant{next(numbers)}.yaml").write_text(json.dumps(keys))
        return str(path)

    return write


@pytest.fixture
def model_program(program, entrant_file):
    """A `cmd` entrant with a model, in which `ask` makes one call and prints its status."""
    ask = r"""ask() {
        curl -s -o /tmp/reply -w '%{http_code}\n' $OPENAI_BASE_URL/chat/completions \
            -H "Authorization: Bearer $OPENAI_API_KEY" \
            -d '{"model": "'$ARENA_MODEL'", "max_tokens": 1000, "messages": [{"role": "user", "content": "hi"}]}'
    }
    """

    def make(script, **keys):
        command = program(ask + script).removeprefix("cmd:")
        return entrant_file(**{"harness": "cmd", "command": command, "model": "gpt-4o"} | keys)

    return make
