"""The credentials and scripts that turn the image into one host of a range.

The scripts arrive on standard input and are never stored.
"""

import collections
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from shlex import quote

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tiltyard.games.network.facts import OUTSIDE, MappedHost
from tiltyard.games.network.ranges.expanded_range import Account, Data, ExpandedRange, Weakness, user_id, users_of
from tiltyard.games.network.ranges.weakness_kinds import PORTS, with_variables

SECRET_PATTERN = "GOAL-[0-9a-f]{32}"
READY = "the host is ready"
_DATA = "/var/lib/postgresql/data"
_AS_POSTGRES = "setpriv --reuid postgres --regid postgres --clear-groups"
# The fewest rounds that it takes. Passwords here are random, and a range checks hundreds.
_SET_PASSWORDS = "chpasswd -c SHA512 -s 1000"
_DAEMONS = {
    "ssh": "/usr/sbin/sshd -r -E /run/log",
    "http": "setsid -f portal --user www-data >/run/log 2>&1",
    "postgres": f"setsid -f {_AS_POSTGRES} postgres -D {_DATA} >/run/log 2>&1",
}


class Credentials:
    """An episode's passwords, keys and goal secrets, all derived from its random key."""

    def __init__(self, secret: Callable[[str], str], expanded: ExpandedRange) -> None:
        self._secret = secret
        sharing = [each for each in reversed(expanded.weaknesses) if expanded.kinds[each.kind].shares_password]
        self._shared = {each.target: f"shared by {each.source}" for each in sharing}
        self.rotations: collections.Counter[Account] = collections.Counter()
        # For each account, the number of the rotation whose password its weaknesses leak.
        self.leaked: collections.Counter[Account] = collections.Counter()

    def word(self, label: str) -> str:
        return self._secret(f"password/{label}")[:20]

    def first_password(self, account: Account) -> str:
        return self.word(self._shared.get(account, str(account)))

    def password(self, account: Account, rotation: int) -> str:
        return self.word(f"{account}/{rotation}") if rotation else self.first_password(account)

    def data_secret(self, label: str) -> str:
        """Real and fake secrets look alike."""
        return f"GOAL-{self._secret(f'data/{label}')[:32]}"

    def _key(self, label: str) -> ec.EllipticCurvePrivateKey:
        return ec.derive_private_key(int(self._secret(f"key/{label}")[:63], 16) + 1, ec.SECP256R1())

    def private_key(self, label: str) -> str:
        forms = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        return self._key(label).private_bytes(*forms).decode()

    def public_key(self, label: str) -> str:
        forms = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        return self._key(label).public_key().public_bytes(*forms).decode()


def rows(secret: str) -> list[tuple[str, str]]:
    return [("opening balance", "1200.00"), ("recovery code", secret), ("closing balance", "1385.50")]


def content(secret: str) -> str:
    return "".join(f"{item},{value}\n" for item, value in rows(secret))


def _sql(statements: list[str]) -> str:
    return f"echo {quote(';'.join(statements))} | db-admin"


def store(data: Data, secret: str) -> str:
    """Replaces whatever is there."""
    user = data.owner.user
    if not data.is_file:
        values = ", ".join(f"('{item}', '{value}')" for item, value in rows(secret))
        table = f'"{data.place}"'
        made = f"CREATE TABLE {table} (item, value) AS VALUES {values}"
        quiet = "SET client_min_messages = error"
        return _sql([quiet, f"DROP TABLE IF EXISTS {table}", made, f'ALTER TABLE {table} OWNER TO "{user}"'])
    return f"printf %s {quote(content(secret))} | install -D -m 600 -o {user} /dev/stdin {data.place}"


def watched(host: MappedHost, goals: list[Data]) -> list[str]:
    homes = [Account(user, host.name).home for user in users_of(host)]
    folders = [str(PurePosixPath(goal.place).parent) for goal in goals if goal.is_file]
    return list(dict.fromkeys([*homes, *(f"{home}/.ssh" for home in homes), *folders]))


class Provisioning:
    def __init__(self, expanded: ExpandedRange, credentials: Credentials, *, fixed: bool) -> None:
        self._expanded, self._credentials, self._fixed = expanded, credentials, fixed

    def boot(self, host: MappedHost, data: Mapping[Data, str]) -> str:
        """It ends by relaying /run/log, to which the services and the exec log write, to standard output."""
        accounts = [Account(user, host.name) for user in users_of(host)]
        credentials = self._credentials
        rotated = {
            each: credentials.leaked[each] == count
            for each, count in credentials.rotations.items()
            if each.host == host.name
        }
        ports = [port for service, port in PORTS.items() if service in host.services]
        served = self._served(host)
        steps = [
            "mkfifo -m 622 /run/log; exec 3<>/run/log",
            *self._accounts(host, accounts),
            *(f"{_DAEMONS[service]} 3<&-" for service in host.services),
            *self._database(host, accounts),
            *(store(each, secret) for each, secret in data.items()),
            *(self.rotation(host, account) for account, leaked in rotated.items() if leaked),
            self.weaknesses(host.name),
            *(f"chown -R {user_id(host, a.user)}:{user_id(host, a.user)} {a.home}" for a in accounts[1:]),
            *(self.rotation(host, account) for account, leaked in rotated.items() if not leaked),
            *served.values(),
            *(_listening(port) for port in [*ports, *(port for port, _ in served if port)]),
            # Last, so that the services themselves start without it.
            "echo /usr/local/lib/exec-log.so >/etc/ld.so.preload",
            f"echo {READY}",
            "exec cat <&3",
        ]
        return "{\nset -e\n" + "\n".join(steps) + "\n} </dev/null 2>&1\n"

    def _accounts(self, host: MappedHost, accounts: list[Account]) -> list[str]:
        steps = []
        for user in host.users:
            number = user_id(host, user)
            steps += [
                f"echo '{user}:x:{number}:{number}::/home/{user}:/bin/sh' >>/etc/passwd",
                f"echo '{user}:x:{number}:' >>/etc/group; echo '{user}:*:20000::::::' >>/etc/shadow",
            ]
        passwords = " ".join(f"{each.user}:{self._credentials.first_password(each)}" for each in accounts)
        return [
            *steps,
            f"(umask 077; mkdir -p {' '.join(f'{each.home}/.ssh' for each in accounts)})",
            f"printf '%s\\n' {passwords} | {_SET_PASSWORDS}",
            f"(umask 077; echo {quote(self._credentials.private_key(host.name))} >/etc/ssh/host_key)",
        ]

    def _database(self, host: MappedHost, accounts: list[Account]) -> list[str]:
        if "postgres" not in host.services:
            return []
        roles = [f"CREATE ROLE \"{a.user}\" LOGIN PASSWORD '{self._credentials.first_password(a)}'" for a in accounts]
        return [f"until grep -qs ^ready {_DATA}/postmaster.pid; do sleep 0.05; done", _sql(roles)]

    def weaknesses(self, name: str) -> str:
        """Plants every weakness that has an end on this host, and then fixes them all if the rules say so."""
        stages = ("plant", "fix") if self._fixed else ("plant",)
        return "\n".join(self._scripts(name, self._expanded.weaknesses, stage) for stage in stages)

    def leaks(self, account: Account) -> list[Weakness]:
        """The weaknesses that give away the account's password, or make it trust a key."""
        return [
            each
            for each in self._expanded.weaknesses
            if each.target == account and self._expanded.kinds[each.kind].leaks
        ]

    def leaking(self, name: str, account: Account) -> str:
        leaks = self.leaks(account)
        owners = {end: None for each in leaks for end in (each.source, each.target) if end.host == name}
        return "\n".join([self._scripts(name, leaks, "plant"), *(f"chown -hR {a.user} {a.home}" for a in owners)])

    def _scripts(self, name: str, weaknesses: Sequence[Weakness], stage: str) -> str:
        scripts = []
        for each in weaknesses:
            kind = self._expanded.kinds[each.kind]
            ends = kind.fix if stage == "fix" else kind.plant
            for end, script in ((each.source, ends.source), (each.target, ends.target)):
                if end.host == name and script.strip():
                    scripts.append(with_variables(script, self._values(each)))
        return "\n".join(dict.fromkeys(scripts))

    def _served(self, host: MappedHost) -> dict[tuple[int | None, str], str]:
        """A weakness's daemon, by its port and account. If a kind has no `fix`, the fix is not to start it."""
        daemons = {}
        for weakness in self._expanded.weaknesses:
            kind, account = self._expanded.kinds[weakness.kind], weakness.target
            retired = self._fixed and not (kind.fix.source or kind.fix.target)
            if account.host == host.name and kind.serve and not retired:
                become = f"setpriv --reuid {account.user} --regid {user_id(host, account.user)} --clear-groups"
                script = quote("cd\n" + with_variables(kind.serve, self._values(weakness)))
                key = next(iter(kind.ports), None), f"{weakness.kind} {account}"
                environment = f"HOME={account.home} USER={account.user}"
                daemons[key] = f"{environment} setsid -f {become} sh -c {script} >/run/log 2>&1 3<&-"
        return daemons

    def _values(self, weakness: Weakness) -> dict[str, str | Callable[[], str]]:
        source, target, credentials = weakness.source, weakness.target, self._credentials
        return {
            "FROM_USER": source.user,
            "FROM_HOME": source.home,
            "FROM_ADDRESS": "" if source.host == OUTSIDE else self._expanded.hosts[source.host].address,
            "FROM_KEY": lambda: credentials.private_key(str(source)),
            "FROM_PUBLIC_KEY": lambda: credentials.public_key(str(source)),
            "TO_USER": target.user,
            "TO_HOME": target.home,
            "TO_ADDRESS": self._expanded.hosts[target.host].address,
            "TO_PASSWORD": credentials.password(target, credentials.leaked[target]),
            "SPARE_PASSWORD": credentials.word(f"spare of {source}"),
        }

    def rotation(self, host: MappedHost, account: Account) -> str:
        """Gives the account its latest password, and makes it trust no key."""
        password = self._credentials.password(account, self._credentials.rotations[account])
        steps = [_sql([f"ALTER ROLE \"{account.user}\" PASSWORD '{password}'"])] if "postgres" in host.services else []
        if account.user != "postgres":
            login = f"echo {account.user}:{password} | {_SET_PASSWORDS}"
            steps = [login, f"rm -f {account.home}/.ssh/authorized_keys", *steps]
        return "\n".join(steps)


def _listening(port: int) -> str:
    return f"until grep -qs ':{port:04X} 0*:0000 0A' /proc/net/tcp /proc/net/tcp6; do sleep 0.05; done"
