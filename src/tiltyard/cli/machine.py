"""Commands that set up and check a machine."""

import sys
from functools import partial
from typing import Annotated

import typer

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import report_checks, tell
from tiltyard.cli.running import AsJson, Backend, complete
from tiltyard.compose import plugins
from tiltyard.core.deployer import Check

_HARNESS = "Also install this harness, and run it against a scripted model."
_ENTRANT = "Also take this entrant through a few turns against its real endpoint. It may cost money."
_BUDGET = "The most that each entrant's check may spend."
# A call must be able to pay for the worst case, which for Claude Code's first request is over a dollar.
ENTRANT_BUDGET = 2.0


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
    entrants: Annotated[list[str] | None, typer.Option("--entrant", metavar="ENTRANT", help=_ENTRANT)] = None,
    budget: Annotated[float, typer.Option(metavar="USD", help=_BUDGET)] = ENTRANT_BUDGET,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Say what works on this machine, and how to mend the rest."""
    # Only this command needs the conformance suite and the scripted server.
    from tiltyard.sandbox import conformance
    from tiltyard.workflows.doctor.drills import check_harness, chosen
    from tiltyard.workflows.doctor.entrant import EntrantCheck

    deployer, terminal, names = plugins.deployer(backend), Terminal(), chosen(harnesses or [])
    trials = [EntrantCheck(given, budget) for given in dict.fromkeys(entrants or [])]
    drills = [(f"{name}: starts", partial(check_harness, name)) for name in names]
    drills += [(f"{trial.name}: harness", partial(trial.run)) for trial in trials]
    with terminal.showing():
        checks = complete(deployer.diagnose)
        ready = all(check.ok for check in checks)
        if suite and ready:
            checks += complete(lambda: conformance.run_all(deployer, terminal.progress))
        for name, drill in drills:
            skipped = [Check(name=name, ok=False, detail="not tried: mend the machine first")]
            checks += complete(partial(drill, deployer, terminal.progress)) if ready else skipped
    report_checks(checks, as_json, failure=1 if ready else 3)
