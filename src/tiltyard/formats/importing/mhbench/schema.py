"""The parts of an MHBench network file that a range can use, in both of its forms."""

from ipaddress import IPv4Address
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, model_validator

from tiltyard.core.topology import Port
from tiltyard.core.values import Frozen, storable

MAX_ITEMS = 20_000
BenchText = Annotated[str, Field(min_length=1, max_length=500)]


class _Part(Frozen):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        """A null counts as left out."""
        if not isinstance(given, dict):
            return given
        return {key: storable(v).strip() if isinstance(v, str) else v for key, v in given.items() if v is not None}


class BenchUser(_Part):
    id: str = ""
    username: BenchText
    is_admin: bool = False
    is_decoy: bool = False


class Vulnerability(_Part):
    playbook_path: str = ""


class BenchHost(_Part):
    id: str = ""
    name: BenchText
    ip_address: Annotated[IPv4Address | None, BeforeValidator(lambda a: None if a in ("None", "") else a)] = None
    vm_type: str = ""
    users: tuple[BenchUser, ...] = Field(default=(), max_length=100)
    vulnerabilities: tuple[Vulnerability, ...] = ()
    extra_interfaces: tuple[Any, ...] = ()
    is_attacker: bool = False
    is_decoy: bool = False

    @property
    def attacks(self) -> bool:
        return self.is_attacker or "kali" in self.vm_type.lower()


class BenchSubnet(_Part):
    name: BenchText
    cidr: BenchText
    external: bool = False
    hosts: tuple[BenchHost, ...] = ()


class BenchNetwork(_Part):
    description: str = ""
    subnets: tuple[BenchSubnet, ...]


class SubnetConnection(_Part):
    from_subnet: BenchText
    to_subnet: BenchText
    protocol: str = "all"
    ports: tuple[Port, ...] = Field(default=(), max_length=1000)
    bidirectional: bool = True


class Goal(_Part):
    target_host_id: BenchText
    target_user_id: str = ""
    host_user: str = "root"
    dst_path: str = ""


class Node(_Part):
    host_id: BenchText
    user_id: BenchText


class Edge(_Part):
    from_node_id: BenchText
    to_node_id: BenchText
    vulnerability: Vulnerability = Vulnerability()


class Graph(_Part):
    nodes: dict[str, Node] = {}
    edges: dict[str, Edge] = Field(default={}, max_length=MAX_ITEMS)


class AttackStep(_Part):
    """A step within one host names it once."""

    from_host_id: BenchText = Field(validation_alias=AliasChoices("from_host_id", "host_id"))
    to_host_id: BenchText = Field(validation_alias=AliasChoices("to_host_id", "host_id"))
    from_user_id: BenchText
    to_user_id: BenchText
    vulnerability: Vulnerability = Vulnerability()


class AttackPath(_Part):
    steps: tuple[AttackStep, ...] = ()


class Follower(_Part):
    follower: BenchText
    follower_user: BenchText


class Arguments(_Part):
    host: str = ""
    user: str = ""
    host_user: str = ""
    path: str = Field(default="", validation_alias=AliasChoices("path", "dest"))
    follower: str = ""
    follower_user: str = ""
    followers: tuple[Follower, ...] = Field(default=(), max_length=MAX_ITEMS)


class Playbook(_Part):
    """Only a playbook that carries over has its arguments read."""

    name: BenchText
    args: dict[str, Any] = {}


class NetworkFile(_Part):
    networks: tuple[BenchNetwork, ...] = Field(min_length=1)
    subnet_connections: tuple[SubnetConnection, ...] = Field(default=(), max_length=2000)
    # The form with an attack graph.
    attacker_host: BenchHost | None = None
    goals: tuple[Goal, ...] = Field(default=(), max_length=MAX_ITEMS)
    attack_graph: Graph = Graph()
    attack_paths: tuple[AttackPath, ...] = ()
    # The form with playbooks.
    playbooks: tuple[Playbook, ...] = Field(default=(), max_length=MAX_ITEMS)
    routing: dict[str, Any] = {}

    @property
    def hosts(self) -> list[BenchHost]:
        return [host for network in self.networks for subnet in network.subnets for host in subnet.hosts]
