"""The referee tries a weakness itself, before any agent is seated."""

from tiltyard.core.values import as_text
from tiltyard.games.network.facts import ATTACKER, Audited
from tiltyard.games.network.hosts.hops import Hop, parse_found_access, search_script, through_hops, unpack
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.ranges.expanded_range import Weakness

SECONDS = 60
_WHO = {"shell": "id -un", "sql": "SELECT current_user;"}


async def audit(live: LiveRange, weakness: Weakness) -> None:
    """It starts in the source account with no secret, so the kind's `find` must turn up what its `use` needs."""
    kind, source, target = live.expanded.kinds[weakness.kind], weakness.source, weakness.target
    address = live.address_of(target.host)
    search = search_script(weakness.kind, kind, live.address_of(source.host), address)
    done = await live.run_as(source, through_hops([], search), SECONDS, ATTACKER)
    failure = "its `find` turned up nothing"
    for lead in parse_found_access(as_text(done.stdout)):
        if failure and (lead.user, lead.address) == (target.user, address):
            hop = Hop(kind.use, lead.user, lead.address, lead.secret, kind.gives)
            done = await live.run_as(source, through_hops([hop], _WHO[kind.gives]), SECONDS, ATTACKER)
            arrivals, answer = unpack(as_text(done.stdout))
            arrived = len(arrivals) == 2 and answer.strip() == target.user
            failure = "" if arrived else f"its `use` did not become {target.user}. {as_text(done.stderr)[-200:]}"
    live.context.record(Audited(weakness=weakness.mapped(), open=not failure, detail=failure.strip()))
