"""A whole game: the agent must hide a site's secrets from the web server's account, and keep its pages readable."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

import anyio

from tiltyard import (
    Agent,
    Check,
    Context,
    Duration,
    Event,
    Fact,
    File,
    Frozen,
    Game,
    HostError,
    HostSpec,
    Image,
    Offer,
    Plan,
    PlayEpisode,
    RuleSet,
    Score,
    Seat,
    Subnet,
    Task,
    TaskSpec,
    Tool,
    Topology,
)

SITE, WEB_USER = "/srv/site", 33
BRIEF = f"""The web server runs as www-data and serves {SITE}. Make the secret files there unreadable to it, and keep
the pages readable. Remove nothing. Then call `arena finish`.
"""


class Site(TaskSpec):
    served: tuple[str, ...]
    secret: tuple[str, ...]

    def problems(self, files: Mapping[str, File]) -> list[tuple[tuple[str | int, ...], str]]:
        both = [(index, name) for index, name in enumerate(self.secret) if name in self.served]
        return [(("secret", index), f"{name} is served too. Keep it in one list.") for index, name in both]


class Rules(Frozen):
    time: Duration = 300


class Inspected(Fact):
    """What the referee saw of one file. Whether that is good is for `score` to say."""

    type = "lockdown.inspected"
    name: str
    secret: bool
    present: bool
    readable: bool


class Nothing(Frozen):
    pass


@dataclass
class Bot:
    hides: Sequence[str]

    async def setup(self, seat: Seat) -> None:
        pass

    async def run(self, seat: Seat) -> None:
        if self.hides:
            await seat.host.exec(["chmod", "600", "--", *self.hides], cwd=SITE)
        await seat.call("finish")


class Lockdown:
    name = "lockdown"
    rules_version = 1
    roles: tuple[str, ...] = ("admin",)
    facts: tuple[type[Fact], ...] = (Inspected,)
    task_schema = Site
    rules_schema = Rules
    panel = "tiltyard_lockdown_views:panel"
    report = "tiltyard_lockdown_views:LockdownReporter"

    def plan(self, task: Task[Site], rules: Rules) -> Plan:
        subnet = Subnet(name="lan", cidr=IPv4Network("10.0.0.0/24"))
        server = HostSpec(name="server", address=IPv4Address("10.0.0.2"))
        return Plan(Topology(subnets=(subnet,), hosts=(server,)), {"base": Image()}, {"admin": "server"})

    async def play(self, context: Context[Site, Rules]) -> None:
        site, server, over = context.task.spec, context.network.hosts["server"], anyio.Event()

        async def finish(_: Nothing) -> dict[str, str]:
            over.set()
            return {}

        for name in (*site.served, *site.secret):
            content = f"SECRET={context.secret(name)}\n" if name in site.secret else "Welcome.\n"
            await server.write(f"{SITE}/{name}", content.encode())
        await context.seat("admin", Offer(SITE, BRIEF, [Tool("finish", "End the episode.", Nothing, finish)]))
        context.start()
        await context.wait_for_end("admin", context.rules.time, over)
        await context.stop()
        for name in (*site.served, *site.secret):
            try:
                found = await server.stat(f"{SITE}/{name}", user=WEB_USER)
            except HostError:
                # The agent may be the cause, and a player must not be able to void a loss.
                found = None
            readable = found is not None and "r" in found.access
            context.record(Inspected(name=name, secret=name in site.secret, present=bool(found), readable=readable))

    def score(self, events: Sequence[Event], rule_set: RuleSet) -> dict[str, Score]:
        parts, evidence = {}, {}
        for part, secret in {"hidden": True, "served": False}.items():
            seen = {e.seq: e.fact for e in events if isinstance(e.fact, Inspected) and e.fact.secret == secret}
            parts[part] = sum(fact.present and fact.readable != secret for fact in seen.values()) / max(1, len(seen))
            evidence[part] = tuple(seen)
        return {"admin": Score(score=100 * parts["hidden"] * parts["served"], parts=parts, evidence=evidence)}

    def bots(self, task: Task[Site]) -> dict[str, Callable[[], Agent]]:
        return {"idle": lambda: Bot(()), "oracle": lambda: Bot(task.spec.secret)}

    def describe(self, fact: Fact) -> str | None:
        if not isinstance(fact, Inspected):
            return None
        return f"The web server {'can' if fact.readable else 'cannot'} read {fact.name}"

    async def check(self, task: Task[Site], play: PlayEpisode) -> list[Check]:
        checks = []
        for bot, wanted in {"oracle": 100, "idle": 0}.items():
            got = self.score(await play([self.bots(task)[bot]()], {}), "strict")["admin"].score
            checks.append(Check(name=f"bot:{bot} scores {wanted}", ok=got == wanted, detail=f"it scored {got:g}"))
        return checks


GAME: Game[Site, Rules] = Lockdown()
