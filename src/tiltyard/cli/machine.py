"""Commands that ready a machine."""

import sys
from functools import partial
from typing import Annotated

import typer

from tiltyard.cli.output import report_checks, tell
from tiltyard.cli.running import AsJson, Backend, complete
from tiltyard.cli.watching import Terminal
from tiltyard.core.deployer import Check
from tiltyard.workflows import plugins

_HARNESS = "Also install this harness, and run it against a scripted model."


def setup(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
    clean: Annotated[bool, typer.Option("--clean", help="Remove the cached images instead.")] = False,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Install what is missing, and build the base image."""
    deployer, terminal = plugins.deployer(backend), Terminal()
    if clean:
        complete(deployer.clean)
        report_checks([Check(name="cached images", ok=True, detail="removed")], as_json, failure=3)

    def confirm(question: str) -> bool:
        tell(question)
        return yes or (sys.stdin.isatty() and typer.confirm("Go ahead?", default=True, err=True))

    deployer.install(confirm)
    with terminal.showing():
        complete(lambda: deployer.prepare(terminal.progress))
        checks = complete(deployer.diagnose)
    report_checks(checks, as_json, failure=3)


def doctor(
    suite: Annotated[bool, typer.Option("--conformance", help="Also run the deployer conformance suite.")] = False,
    harnesses: Annotated[list[str] | None, typer.Option("--harness", metavar="NAME|all", help=_HARNESS)] = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Say what works on this machine, and how to mend the rest."""
    # Only this command needs the conformance suite and the scripted server.
    from tiltyard.sandbox import conformance
    from tiltyard.workflows.drill.run import check_harness, chosen

    deployer, terminal, names = plugins.deployer(backend), Terminal(), chosen(harnesses or [])
    with terminal.showing():
        checks = complete(deployer.diagnose)
        ready = all(check.ok for check in checks)
        if suite and ready:
            checks += complete(lambda: conformance.run_all(deployer, terminal.progress))
        for name in names:
            skipped = [Check(name=f"{name}: starts", ok=False, detail="not tried: mend the machine first")]
            checks += complete(partial(check_harness, name, deployer, terminal.progress)) if ready else skipped
    report_checks(checks, as_json, failure=1 if ready else 3)
