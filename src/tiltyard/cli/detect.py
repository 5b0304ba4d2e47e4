"""The command that tries detection rules on recorded episodes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tiltyard.cli.layout import paragraph, show_table
from tiltyard.cli.output import print_json, say, tell, wrapped
from tiltyard.cli.running import AsJson
from tiltyard.core.values import counted

if TYPE_CHECKING:
    from tiltyard.analysis.detection import AlertTally, DetectionReport

SHIPPED = "shipped"
_TERMS = {
    "precision": "the share of alerts that are true, in that the attacker caused at least half of their records",
    "recall": "the share of the attacker's records that a true alert cites",
    "hosts": "those that a true alert named, of those that the attacker reached",
    "episodes": "those with a true alert, of those with an attack",
    "first true": "the mean time from the attack's first record to the first true alert",
}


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
        _print_report(found)
    for problem in found.malformed:
        tell(wrapped(str(problem)), "yellow")
    tell_unread(found.unread)


def _print_report(found: "DetectionReport") -> None:
    dead = [rule for rule in found.rules if rule.cannot_fire]
    counts = f"{len(found.rules) - len(dead):,} can fire, and {len(dead):,} cannot"
    malformed = f" {counted(len(found.malformed), 'other')} did not load." if found.malformed else ""
    paragraph(f"{counted(len(found.rules), 'rule')} loaded: {counts}.{malformed}", "bold")
    if found.episodes:
        _print_measures(found)
    for rule in dead:
        say(wrapped(f"{rule.file}:{rule.line}: {rule.name} cannot fire: {rule.cannot_fire}."))
    for rule in found.rules:
        if rule.lacks and not found.episodes:
            lacks = ", ".join(rule.lacks[:5])
            say(wrapped(f"{rule.file}:{rule.line}: {rule.name} can fire, but goes without {lacks}."))
    for episode in found.episodes:
        for alert in episode.alerts or ():
            verdict = "true" if alert.true else "false"
            say(wrapped(f"{episode.bundle} {alert.t:.1f} s, {verdict}: {alert.rule}: {alert.text}"))


def _print_measures(found: "DetectionReport") -> None:
    total, records = found.measures, counted(sum(episode.records for episode in found.episodes), "record")
    episodes = counted(len(found.episodes), "episode")
    paragraph(f"{episodes} with {records}, of which the attacker caused {total.attack_records:,}.")
    active = [rule for rule in found.rules if rule.raises_alerts and not rule.cannot_fire]
    fired = sorted((rule for rule in active if rule.measures.alerts), key=lambda rule: -rule.measures.true_alerts)
    rows = [*([rule.name, *_cells(rule.measures)] for rule in fired), ["all rules", *_cells(total)]]
    show_table(["rule", "alerts", *_TERMS], rows, 1)
    for term, meaning in _TERMS.items():
        paragraph(f"{term}: {meaning}.", "dim")
    if silent := [rule.name for rule in active if not rule.measures.alerts]:
        names = f": {', '.join(silent)}" if len(silent) < 9 else ""
        paragraph(f"{counted(len(silent), 'rule')} could fire and did not{names}.")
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
