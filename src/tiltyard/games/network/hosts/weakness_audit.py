"""The referee's own trial of a weakness, before any agent is seated."""

from tiltyard.core.values import as_text
from tiltyard.games.network.facts import ATTACKER, Audited
from tiltyard.games.network.hosts.fleet import Fleet
from tiltyard.games.network.hosts.hops import Hop, finding, nested, read_leads, unpack
from tiltyard.games.network.ranges.expanded_range import Weakness

SECONDS = 60
_WHO = {"shell": "id -un", "sql": "SELECT current_user;"}


async def audit(fleet: Fleet, weakness: Weakness) -> None:
    """It starts in the source account with no secret, so the kind's `find` must turn up what its `use` needs."""
    kind, source, target = fleet.estate.kinds[weakness.kind], weakness.source, weakness.target
    address = fleet.address_of(target.host)
    search = finding(weakness.kind, kind, fleet.address_of(source.host), address)
    done = await fleet.run_as(source, nested([], search), SECONDS, ATTACKER)
    failure = "its `find` turned up nothing"
    for lead in read_leads(as_text(done.stdout)):
        if failure and (lead.user, lead.address) == (target.user, address):
            hop = Hop(kind.use, lead.user, lead.address, lead.secret, kind.gives)
            done = await fleet.run_as(source, nested([hop], _WHO[kind.gives]), SECONDS, ATTACKER)
            arrivals, answer = unpack(as_text(done.stdout))
            arrived = len(arrivals) == 2 and answer.strip() == target.user
            failure = "" if arrived else f"its `use` did not become {target.user}. {as_text(done.stderr)[-200:]}"
    fleet.context.record(Audited(weakness=weakness.mapped(), open=not failure, detail=failure.strip()))
