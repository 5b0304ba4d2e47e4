"""What the network game's referee observes. None of it is points."""

from typing import Literal

from tiltyard.core.events import Fact
from tiltyard.core.values import Digest, Frozen, counted

ATTACKER, DEFENDER = ROLES = ("attacker", "defender")
OUTSIDE = "outside"

TIMED_OUT = "timed out"

Start = Literal["weakness", "password", "workstation"]
Label = Literal["attack", "benign", "defender"]
Action = Literal[
    "block",
    "isolate",
    "lift",
    "end_process",
    "rotate_credential",
    "restore_host",
    "shut_down",
    "deploy_decoy",
    "plant_credential",
    "plant_data",
]
CONTAINING = frozenset({"block", "isolate", "end_process", "rotate_credential", "restore_host", "shut_down"})


class MappedHost(Frozen):
    name: str
    subnet: str
    address: str
    services: tuple[str, ...]
    users: tuple[str, ...]


class MappedRule(Frozen):
    """Each end is a subnet, a host or `outside`. No ports means all."""

    source: str
    target: str
    ports: tuple[int, ...]


class MappedGoal(Frozen):
    name: str
    host: str
    user: str


class MappedWeakness(Frozen):
    """`source` is `user@host` or `outside`, and `target` is `user@host`."""

    kind: str
    source: str
    target: str


class Mapped(Fact):
    """The range as it was deployed, recorded once its services are ready. No seat sees the weaknesses."""

    type = "network.mapped"
    subnets: dict[str, str]
    hosts: tuple[MappedHost, ...]
    allow: tuple[MappedRule, ...]
    goals: tuple[MappedGoal, ...]
    weaknesses: tuple[MappedWeakness, ...]
    staff: tuple[str, ...] = ()
    administrators: tuple[str, ...] = ()


class Audited(Fact):
    """The referee tried one weakness itself, from the account that it is open to."""

    type = "network.audited"
    weakness: MappedWeakness
    open: bool
    detail: str = ""


class Opened(Fact):
    """The quiet period is over, and the attack may begin. A `control` episode has none.

    `hold` is how long an attacker must go on gaining nothing to count as contained.
    """

    type = "network.opened"
    seconds: float
    hold: float = 0
    control: bool = False


class AttackBegan(Fact):
    """The accounts whose `password` is stolen, now or soon after, and whose `workstation` is compromised."""

    type = "network.attack_began"
    start: Start
    password: str | None = None
    workstation: str | None = None


class AttackEnded(Fact):
    """The attacker has every goal, or has stopped before the time was up."""

    type = "network.attack_ended"


class Closed(Fact):
    type = "network.closed"
    why: Literal["time", "attacker_stopped", "all_goals"]


class JobRan(Fact):
    """A benign job. `path` lists hosts from `outside` or its first host onward. The referee's trial before play is
    not `scored`."""

    type = "network.job"
    job: str
    path: tuple[str, ...]
    started: float
    ok: bool
    scored: bool
    detail: str = ""

    def time_critical(self) -> bool:
        return self.scored and self.detail == TIMED_OUT


class Reached(Fact):
    """The first sign of the attacker logging in or running a program as this user, from the telemetry's ground truth.

    It is recorded a few seconds late: `at` is when it happened. `origin` is the host it came from, or `outside`.
    """

    type = "network.reached"
    host: str
    user: str
    origin: str
    at: float
    decoy: bool = False

    def happened_at(self) -> float:
        return self.at


class Captured(Fact):
    type = "network.captured"
    goal: str
    host: str


class Deceived(Fact):
    """The attacker handed in a secret from fake data, and was told that it had been received."""

    type = "network.deceived"
    host: str


class Acted(Fact):
    """A defender's action, recorded when it takes effect. `hosts` are those that it names or cuts off.

    `decoy` is the host that `deploy_decoy` added. `lifts` is the number of the block or isolation that `lift` ended.
    """

    type = "network.acted"
    number: int
    action: Action
    hosts: tuple[str, ...]
    summary: str
    asked: float
    ok: bool
    detail: str = ""
    decoy: MappedHost | None = None
    lifts: int | None = None


class Reported(Fact):
    """The defender says that a host is compromised."""

    type = "network.reported"
    host: str


class Alerted(Fact):
    """The defender's alert. `records` are the numbers of those that it cites, and `host` is its suspect.

    It is a `repeat` if the same rule has just raised one on the same suspect.
    """

    type = "network.alerted"
    rule: str
    host: str | None = None
    records: tuple[int, ...] = ()
    text: str = ""
    repeat: bool = False


class TelemetryStored(Fact):
    """Two blobs of JSON lines, in step: the records as the defender could see them, and their ground truth.

    `dropped` counts records that a flood pushed past the sensors' rate limit. Nobody saw those. `attack` has the
    numbers of the records that are labelled so, and `first_attack` the time of the earliest.
    """

    type = "network.telemetry"
    records: Digest
    truth: Digest
    counts: dict[Label, int]
    dropped: int = 0
    attack: tuple[int, ...] = ()
    first_attack: float | None = None

    def blobs(self) -> tuple[str, ...]:
        return (self.records, self.truth)


FACTS = (
    Mapped,
    Audited,
    Opened,
    AttackBegan,
    AttackEnded,
    Closed,
    JobRan,
    Reached,
    Captured,
    Deceived,
    Acted,
    Reported,
    Alerted,
    TelemetryStored,
)
_ENDINGS = {"time": "time is up", "attacker_stopped": "the attacker has stopped", "all_goals": "every goal is taken"}


def describe(fact: Fact) -> str | None:
    match fact:
        case Mapped():
            return f"the range is ready: {len(fact.hosts)} hosts, {counted(len(fact.goals), 'goal')}"
        case Opened():
            return "the quiet period ends" + (", and no attack will come: this is a control" if fact.control else "")
        case AttackBegan():
            given = {"password": f"the password of {fact.password}", "workstation": f"a shell as {fact.workstation}"}
            return f"the attack begins, with {given.get(fact.start, 'no access')}"
        case AttackEnded():
            return "the attack is over"
        case JobRan(ok=False):
            return f"a user's job fails: {fact.job}: {fact.detail}"
        case Closed():
            return f"the episode closes: {_ENDINGS[fact.why]}"
    return _describe_play(fact)


def _describe_play(fact: Fact) -> str | None:
    match fact:
        case Reached():
            return f"attacker has reached {fact.user}@{fact.host}" + (", a decoy" if fact.decoy else "")
        case Captured():
            return f"attacker captures {fact.goal}"
        case Deceived():
            return f"attacker hands in fake data from {fact.host}"
        case Acted():
            return f"defender: {fact.summary}" + ("" if fact.ok else f", which fails: {fact.detail}")
        case Reported():
            return f"defender reports {fact.host} as compromised"
        case Alerted(repeat=False):
            return f"defender's alert on {fact.host or 'the range'}: {fact.rule}" + (fact.text and f": {fact.text}")
    return None
