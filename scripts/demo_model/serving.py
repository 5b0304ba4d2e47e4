"""Runs llama.cpp's server on loopback, for as long as a `with` block lasts."""

import contextlib
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx

from scripts.demo_model import installing
from tiltyard.core.errors import NotReady

CONTEXT_WINDOW = 8192
START_SECONDS = 120
# Left alone, so small a model mostly writes prose. This holds it to one command in a block, and the command is its own.
_ONE_COMMAND = r'root ::= "```bash\n" [a-z] [ -_a-~]{1,60} "\n```"'
OPTIONS: dict[str, dict[str, object]] = {
    "text": {"mode": "text", "extra_body": {"grammar": _ONE_COMMAND}},
    "tools": {"tool_choice": "required", "system_prompt": "Answer only with a <tool_call>."},
}


@dataclass(frozen=True)
class Server:
    model: str
    url: str
    log: Path

    def entrant(self, mode: str) -> dict[str, object]:
        """The keys of an entrant file in which `basic` plays with this model."""
        return {
            "name": self.model,
            "harness": "basic",
            "model": self.model,
            "provider": {"api": "chat", "base_url": f"{self.url}/v1"},
            "prices": {"input": 0, "output": 0, "context_window": CONTEXT_WINDOW},
            "options": {"max_tokens": 96, "output_limit": 600, "shell_timeout": "5s", "seed": 1, **OPTIONS[mode]},
        }

    def token_counts(self) -> list[tuple[int, int]]:
        """The input and output tokens of each request, from the server's own log."""
        pattern = r"^ +eval time =.*?/ +(\d+) tokens.*?stop processing: n_tokens = (\d+)"
        counts = re.findall(pattern, self.log.read_text(errors="replace"), re.MULTILINE | re.DOTALL)
        # `n_tokens` is all that the model has read, which leaves out the last token that it wrote.
        return [(int(read) + 1 - int(written), int(written)) for written, read in counts]


@contextlib.contextmanager
def serve(model: str, *, threads: int = 1, own_template: bool = False) -> Iterator[Server]:
    """The model's own chat template leaves out a request's tools, so ours is used unless `own_template` is set."""
    program, weights = installing.install(model)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    # The kernel ends the server even if this process is killed.
    command: list[object] = ["setpriv", "--pdeathsig", "KILL", program]
    command += ["--model", weights, "--alias", model, "--host", "127.0.0.1", "--port", port]
    command += ["--ctx-size", CONTEXT_WINDOW, "--parallel", 1, "--threads", threads, "--cache-ram", 512]
    command += ["--offline", "--no-webui", "--metrics", "--jinja"]
    command += [] if own_template else ["--chat-template-file", Path(__file__).with_name("tools.jinja")]
    # The server also takes settings from variables, such as a key to demand.
    env = {"PATH": os.environ["PATH"], "MKL_NUM_THREADS": str(threads)}
    with (
        tempfile.NamedTemporaryFile(prefix="llama-server-", suffix=".log") as log,
        subprocess.Popen(list(map(str, command)), env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            server = Server(model, f"http://127.0.0.1:{port}", Path(log.name))
            _wait_until_ready(server, process)
            yield server
        finally:
            process.kill()


def _wait_until_ready(server: Server, process: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as http:
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx.TransportError):
                if http.get(f"{server.url}/health").is_success:
                    return
            time.sleep(0.2)
    raise NotReady(f"llama-server did not start. It said:\n{server.log.read_text(errors='replace')[-2000:]}")
