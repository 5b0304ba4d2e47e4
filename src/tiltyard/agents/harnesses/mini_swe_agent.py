"""mini-swe-agent, whose one tool is a shell. It reaches a game's tools through `arena`."""

import json

from tiltyard.agents import entry_for
from tiltyard.agents.harnesses.recipe import USUAL_OUTPUT, HarnessSettings, Recipe, Wiring, output_limit
from tiltyard.agents.software import PYTHON, program
from tiltyard.core.agent import EFFORTS
from tiltyard.core.topology import Packages, Source

RELEASE = "2.4.6"
_SHA256 = "0532c8193a763409fa52bb2b5a5d7ac9052dcb1c2cae43945b14b1b7f6ba869a"
# What it imports to play. Its own list adds the data sets and screens of its other commands, which triple the size.
_NEEDS = ("litellm==1.115.1", "jinja2", "platformdirs", "pydantic", "python-dotenv", "pyyaml", "rich", "tenacity")
_HOME = "/root/.mini-swe-agent"
# For each API: its class of model, LiteLLM's name for the provider, and the path that LiteLLM does not add.
_CLIENTS = {
    "chat": ("litellm", "custom_openai", "/v1"),
    "responses": ("litellm_response", "openai", "/v1"),
    "messages": ("litellm", "anthropic", ""),
    "gemini": ("litellm", "gemini", "/v1beta"),
}


def _configure(wiring: Wiring) -> HarnessSettings:
    access, effort = wiring.access, wiring.effort
    model_class, provider, path = entry_for("mini-swe-agent", _CLIENTS, access.api)
    request: dict[str, object] = {"api_base": wiring.gateway.url + path, "api_key": wiring.gateway.key}
    if effort:
        # Not as LiteLLM's own argument, which it drops for a model that it does not know.
        request["extra_body"] = (
            {"reasoning_effort": effort} if access.api == "chat" else {"reasoning": {"effort": effort}}
        )
    if access.api == "messages":
        request["max_tokens"] = output_limit(access.models[access.model]) or USUAL_OUTPUT
    model = {"model_class": model_class, "model_name": f"{provider}/{access.model}", "model_kwargs": request}
    env = {
        "MSWEA_GLOBAL_CONFIG_DIR": _HOME,
        "MSWEA_SILENT_STARTUP": "1",
        # The gateway counts the cost. A request that fails ends the program, and the referee decides whether to resume.
        "MSWEA_COST_TRACKING": "ignore_errors",
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    }
    files = {f"{_HOME}/model.yaml": json.dumps({"model": model}), f"{_HOME}/start.py": program("start_mini.py")}
    return HarnessSettings(files, env, ("-c", f"{_HOME}/model.yaml"))


def _module(release: str) -> dict[Source, str]:
    pin = _SHA256 if release == RELEASE else None
    return {Source(registry="pypi", name="mini-swe-agent", version=release, pin=pin): "src/minisweagent"}


MINI_SWE_AGENT = Recipe(
    name="mini-swe-agent",
    package=Packages(pypi=_NEEDS),
    modules=_module,
    release=RELEASE,
    usual_model="gpt-4o",
    speaks=None,
    efforts=EFFORTS,
    efforts_for=lambda access: EFFORTS if access.api in ("chat", "responses") else (),
    program=(PYTHON, f"{_HOME}/start.py"),
    # The seat's own limits replace its limit of $3. Its 30 s for a command are too few for a build, or for a notice.
    flags=("-c", "agent.cost_limit=0", "-c", "environment.timeout=600"),
    configure=_configure,
    session=lambda session: ("--resume",) if session else (),
    session_key="session",
)
