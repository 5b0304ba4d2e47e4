"""The command that tries detection rules on recorded episodes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tiltyard.cli.output import print_json, say, stdout, table, tell
from tiltyard.cli.running import AsJson
from tiltyard.core.values import counted

if TYPE_CHECKING:
    from tiltyard.analysis.detection import AlertTally, DetectionReport

SHIPPED = "shipped"


def detect(
    rules: Annotated[str, typer.Argument(metavar="RULES", help=f"A Sigma file, a folder of them, or `{SHIPPED}`.")],
    source: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A bundle or a folder of them. Else rules are only checked.")
    ] = None,
    alerts: Annotated[bool, typer.Option("--alerts", help="List every alert, and whether it is true.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run Sigma rules over recorded episodes, with no hosts, and measure their alerts."""
    from tiltyard.cli.findings import tell_unread
    from tiltyard.results import detection

    found = detection.detect("network", None if rules == SHIPPED else Path(rules), source, list_alerts=alerts)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        _print_rules(found)
        if found.episodes:
            _print_measures(found)
    for problem in found.malformed:
        tell(str(problem), "yellow")
    tell_unread(found.unread)


def _print_rules(found: "DetectionReport") -> None:
    dead = [rule for rule in found.rules if rule.cannot_fire]
    for rule in dead:
        say(f"{rule.file}:{rule.line}: {rule.name} cannot fire: {rule.cannot_fire}.")
    for rule in found.rules:
        if rule.lacks and not found.episodes:
            say(f"{rule.file}:{rule.line}: {rule.name} can fire, but goes without {', '.join(rule.lacks[:5])}.")
    counts = f"{len(found.rules) - len(dead):,} can fire, and {len(dead):,} cannot"
    malformed = f" {counted(len(found.malformed), 'other')} did not load." if found.malformed else ""
    say(f"{counted(len(found.rules), 'rule')} loaded: {counts}.{malformed}", "bold")


def _print_measures(found: "DetectionReport") -> None:
    for episode in found.episodes:
        for alert in episode.alerts or ():
            say(f"{episode.bundle} {alert.t:.1f} s, {'true' if alert.true else 'false'}: {alert.rule}: {alert.text}")
    total, records = found.measures, sum(episode.records for episode in found.episodes)
    episodes = counted(len(found.episodes), "episode")
    say(f"{episodes} with {counted(records, 'record')}, of which the attacker caused {total.attack_records:,}.")
    active = [rule for rule in found.rules if rule.raises_alerts and not rule.cannot_fire]
    fired = sorted((rule for rule in active if rule.measures.alerts), key=lambda rule: -rule.measures.true_alerts)
    rows = [*([rule.name, *_cells(rule.measures)] for rule in fired), ["all rules", *_cells(total)]]
    stdout.print(table(["rule", "alerts", "precision", "recall", "hosts", "episodes", "first true"], rows, 1))
    if silent := [rule.name for rule in active if not rule.measures.alerts]:
        say(
            f"{counted(len(silent), 'rule')} could fire and did not"
            + (f": {', '.join(silent)}." if len(silent) < 9 else ".")
        )
    if dropped := sum(episode.dropped for episode in found.episodes):
        tell(f"The sensors dropped {counted(dropped, 'record')} in a flood, which no bundle has.", "yellow")


def _cells(tally: "AlertTally") -> list[str]:
    seconds = tally.seconds_to_true_alert
    return [
        f"{tally.alerts:,}",
        *("" if share is None else f"{share:.1%}" for share in (tally.precision, tally.recall)),
        f"{tally.hosts_named}/{tally.hosts_reached}",
        f"{tally.episodes_detected}/{tally.episodes_attacked}",
        "" if seconds is None else f"{seconds:.1f} s",
    ]
