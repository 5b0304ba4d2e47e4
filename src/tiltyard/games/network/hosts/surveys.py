"""Scripts that survey a host or a subnet. Users and the reference attacker share them, so no command gives it away."""

import secrets
from collections.abc import Mapping, Sequence

from tiltyard.games.network.hosts.hops import search_script
from tiltyard.games.network.layout import program
from tiltyard.games.network.ranges.weakness_kinds import PORTS, Kind

_AS_ROOT = Kind(
    found_by="look",
    find='[ "$(id -u)" != 0 ] || ls /home | sed "s/$/ $FROM_ADDRESS/"',
    use='runuser -u "$TO_USER" sh',
)
TABLES = (
    "SELECT format('TABLE %I', relname) FROM pg_class "
    "WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND has_table_privilege(oid, 'SELECT') \\gexec"
)
COLLECT = f"""grep -rhsI --exclude='.*' --exclude-dir=.ssh , /root /home /srv
[ ! -S /run/postgresql/.s.PGSQL.5432 ] || {{ [ "$(id -u)" = 0 ] && db-admin || psql -XqAt app; }} <<'SQL'
{TABLES}
SQL"""


def with_root(kinds: Mapping[str, Kind]) -> dict[str, Kind]:
    """Root may become anyone on its own host."""
    return {**kinds, "being root": _AS_ROOT}


def shared_connections() -> str:
    """Options by which `ssh` reuses one visitor's connections, and nobody else's."""
    return f"-o ControlMaster=auto -o ControlPersist=10 -o ControlPath=/tmp/ssh-{secrets.token_hex(4)}-%i-%C"


def look_scripts(kinds: Mapping[str, Kind], address: str) -> list[str]:
    return [search_script(name, kind, address) for name, kind in kinds.items() if kind.found_by == "look"]


def scan_script(kinds: Mapping[str, Kind], subnets: Sequence[str]) -> str:
    ports = dict.fromkeys([PORTS["ssh"], *(kind.ports[0] for kind in kinds.values() if kind.found_by == "scan")])
    return f"python3 -IS - {','.join(map(str, ports))} {' '.join(subnets)} <<'SCAN'\n{program('scan.py')}SCAN"
