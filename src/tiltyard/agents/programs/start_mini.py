"""Starts mini-swe-agent's own agent with its own `mini.yaml`, and the prompt from standard input.

Its command cannot resume a conversation, which a seat needs when a new round opens.
"""

import argparse
import importlib
import json
import sys
from typing import Any

mini: Any = importlib.import_module("minisweagent")
agents, config, environments, models, serialize = (
    importlib.import_module(f"minisweagent.{name}")
    for name in ("agents", "config", "environments", "models", "utils.serialize")
)
TRAJECTORY = mini.global_config_dir / "trajectory.json"


def continued(model: Any, prompt: str) -> list[dict[str, Any]]:
    """The saved conversation, and the prompt. The command by which the model stopped has had no reply."""
    messages = [each for each in json.loads(TRAJECTORY.read_text())["messages"] if each.get("role") != "exit"]
    if actions := messages[-1].get("extra", {}).get("actions"):
        silence = {"output": "", "returncode": 0, "exception_info": ""}
        messages += model.format_observation_messages(messages[-1], [silence] * len(actions))
    return [*messages, model.format_message(role="user", content=prompt)]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--version", action="version", version=mini.__version__)
    parser.add_argument("-c", "--config", action="append", default=[str(config.builtin_config_dir / "mini.yaml")])
    parser.add_argument("--resume", action="store_true")
    given, prompt = parser.parse_args(), sys.stdin.read()
    settings = serialize.recursive_merge(*map(config.get_config_from_spec, given.config))
    model = models.get_model(config=settings["model"])
    environment = environments.get_environment(settings["environment"], default_type="local")
    agent = agents.get_agent(
        model, environment, settings["agent"] | {"output_path": TRAJECTORY}, default_type="default"
    )
    earlier, add = continued(model, prompt) if given.resume else [], agent.add_messages

    def add_messages(*messages: dict[str, Any]) -> Any:
        """Its `run` begins by adding its opening messages, which a resumed conversation replaces."""
        if earlier and not agent.messages:
            return add(*earlier)
        for message in messages:
            commands = [action["command"] for action in message.get("extra", {}).get("actions", ())]
            print(json.dumps({"role": message.get("role"), "content": message.get("content"), "commands": commands}))
        return add(*messages)

    agent.add_messages = add_messages
    sys.stdout = open(1, "w", buffering=1)  # noqa: SIM115 - line by line, since the program may be killed
    print(json.dumps({"session": TRAJECTORY.stem}))
    try:
        agent.run(prompt)
    except Exception as error:  # noqa: BLE001 - its libraries' tracebacks would bury the cause
        sys.exit(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
