"""Commands for people who write agents."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import anyio
import typer

from tiltyard.cli.output import tell
from tiltyard.cli.running import Interrupted, complete
from tiltyard.compose import plugins
from tiltyard.compose.briefs import shipped_template
from tiltyard.core.errors import BadInput
from tiltyard.gateway.access import host_environment


def brief(
    game: Annotated[str, typer.Argument(metavar="GAME", help="A game's name, such as duel.")],
    seat: Annotated[str | None, typer.Argument(metavar="[SEAT]", help="By default, the first seat.")] = None,
) -> None:
    """Print the template of a game's brief, to edit and pass to run --brief."""
    found = plugins.game(game)
    sys.stdout.write(shipped_template(found, seat or found.roles[0]))


def scripted(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT.yaml", help="What the model is to say.")],
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="By default, any free port.")] = 0,
) -> None:
    """Serve a scripted model on loopback, to try an agent without a key. Prints the variables to set."""
    from tiltyard.gateway.scripted import Prompt, ScriptedServer, Turn
    from tiltyard.workflows.scripted_model import portable, read_script

    model = portable(read_script(script).model())

    def announced(prompt: Prompt) -> Turn | str:
        tell(f"{prompt.api}: {prompt.model}, {len(prompt.messages)} message(s), {len(prompt.tools)} tool(s)")
        return model(prompt)

    with contextlib.ExitStack() as stack:
        try:
            server = stack.enter_context(ScriptedServer(announced, port=port))
        except OSError as error:
            raise BadInput(f"cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
        variables = host_environment(server.url, "scripted")
        print("\n".join(f"export {name}={value}" for name, value in variables.items()), flush=True)
        tell(f"Serving {script} at {server.url}. Stop it with Ctrl-C.")
        with contextlib.suppress(Interrupted):
            complete(anyio.sleep_forever)
