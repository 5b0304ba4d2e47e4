"""Turns a compose file into the `service` of a duel task, and the files that it needs into public/."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tiltyard.core import dockerfile
from tiltyard.core.task import File
from tiltyard.formats.importing.services import compose_file
from tiltyard.formats.importing.services.compose_file import (
    MAX_RANGE,
    Attached,
    ComposeService,
    Published,
    ports_in,
    volume_in,
)
from tiltyard.formats.importing.services.later_releases import held_back
from tiltyard.formats.importing.services.public_files import publish
from tiltyard.formats.importing.services.recipes import ContainerBuild, Recipes, image_key
from tiltyard.formats.importing.services.repository import Repository, common_folder, is_under, join
from tiltyard.formats.importing.writing import valid_name
from tiltyard.games.duel.task import TEAM_FILE

T = TypeVar("T")
MAX_PORTS = 16
_NO_EFFECT = re.compile(r"x-.*|init|stdin_open|tty|logging|labels|pull_policy|platform|stop_grace_period")
_LIMITS = re.compile(r"mem.*|cpu.*|pids_limit|ulimits|shm_size|blkio_config|oom_.*")
_KNOWN_PORTS = {
    r"(nginx|httpd|caddy)(:|$)|php:.*apache": 80,
    r"php:.*fpm": 9000,
    r"postgres(:|$)": 5432,
    r"(mysql|mariadb)(:|$)": 3306,
    r"(redis|valkey)(:|$)": 6379,
    r"mongo(:|$)": 27017,
}
_OF_THE_MACHINE = re.compile(r"/(etc|dev|sys|proc|run|var/run|usr|lib)(/|$)")


class Composition:
    """`checker` is the checker's folder, which stays private even if a build would copy it."""

    def __init__(self, repository: Repository, path: str, checker: str) -> None:
        self._repository, self._notes, self._path = repository, repository.notes, path
        self._home = posixpath.dirname(path) or "."
        compose = compose_file.read(repository, path)
        self._services = {name: service for name, service in compose.services.items() if service.runs}
        self._names: dict[str, str] = {}
        for name in self._services:
            self._names[name] = valid_name(name, taken=self._names.values(), fallback="app")
        self._built = self._recipes(compose.services)
        self._team_files: dict[str, str] = {}
        self._attached = {name: self._volumes_of(name) for name in self._services}
        places = [self._home, *(built.context for built in self._built.values()), *self._mounted()]
        self._base = common_folder(p if repository.has_folder(p) else posixpath.dirname(p) for p in places)
        self.public = self._publish(checker)
        self._volumes: dict[str, str] = {}
        for name, service in compose.services.items():
            if service.profiles:
                self._notes.add("These containers belong to a profile, and are not started", name)
        stem = re.escape(posixpath.basename(path).rpartition(".")[0])
        for other in repository.files(self._home) if self._home != "." else self.public:
            if re.fullmatch(rf"(.*/)?{stem}\.override\.ya?ml", other):
                self._notes.add("Only one compose file is read, and not", other)
        if "include" in (compose.model_extra or {}):
            self._notes.add("Only one compose file is read, and not", f"those that {path} includes")

    def _read(self, name: str, reader: Callable[[Any], T], entries: Iterable[Any]) -> list[T]:
        try:
            return [reader(entry) for entry in entries]
        except ValueError as error:
            raise self._repository.bad(self._path, f"{name}: {error}.") from None

    def _recipes(self, services: dict[str, ComposeService]) -> dict[str, ContainerBuild]:
        by_image = {image_key(each.image): each.build for each in services.values() if each.image and each.build}
        recipes, found = Recipes(self._repository, self._path, by_image), {}
        for name, service in self._services.items():
            if recipe := service.build or by_image.get(image_key(service.image)):
                found[name] = held_back(self._repository, recipes.built(recipe))
            elif not service.image:
                raise self._repository.bad(self._path, f"{name} has neither `image` nor `build` of its own. Add one.")
        for built in found.values():
            if built.written:
                self._notes.add("Written by the import, so that one Dockerfile builds each container", built.path)
            steps = dockerfile.steps_in(built.content)
            if any(step.flag("mount") for step in steps):
                self._notes.add("A patch repeats `RUN --mount` without the mount, and so may not build", built.path)
        return found

    def _volumes_of(self, name: str) -> list[Attached]:
        """Paths become relative to the repository. One outside it is dropped if the system's, and otherwise empty."""
        service, found = self._services[name], []
        for each in self._read(name, volume_in, [*service.volumes, *(str(t).split(":")[0] for t in service.tmpfs)]):
            source = join(self._home, each.source) if each.is_path else each.source
            outside = each.is_path and (each.source.startswith("~") or source.startswith(("/", "..")))
            if source == TEAM_FILE:
                self._team_files[name] = each.target
            elif outside:
                self._notes.add("Nothing of the machine is mounted, its Docker socket least of all", each.source)
            if not (outside and _OF_THE_MACHINE.match(source)) and not re.match(r"/(dev|proc|sys)(/|$)", each.target):
                found.append(Attached(source, each.target, each.is_path and not outside, each.read_only))
        return found

    def _mounted(self) -> list[str]:
        paths = (each.source for attached in self._attached.values() for each in attached if each.is_path)
        return [path for path in paths if self._repository.has(path)]

    def _publish(self, checker: str) -> dict[str, File]:
        repository, needed = self._repository, set()
        paths = [self._path, *(path for top in self._mounted() for path in repository.files(top))]
        paths += repository.files(self._home) if self._home != "." else []
        for built in self._built.values():
            files, sources = repository.files(built.context), built.sources
            needed |= {join(built.context, source.lstrip("/")) for source in sources}
            wanted = [*sources, ".dockerignore"] if built.context == "." else ["."]
            paths += [path for path in files if any(dockerfile.matched(each, path) is not None for each in wanted)]
        public = publish(repository, paths, self._base, checker, needed)
        return public | {self._shown(built.path): File(built.content) for built in self._built.values()}

    def _shown(self, path: str) -> str:
        return posixpath.relpath(path, self._base)

    def service(self) -> dict[str, Any]:
        published = self._published()
        containers = {self._names[name]: self._container(name) for name in self._services}
        shared = self._sharing_ports()
        for name, ports in shared.items():
            containers[self._names[name]]["ports"] = ports
        if len({tuple(sorted(service.networks or ["default"])) for service in self._services.values()}) > 1:
            self._notes.add("The compose file's networks are not kept apart: every container can reach every other")
        places = {
            outer: f"{self._names[n]}:{inner}" if n in shared else inner for outer, (n, inner) in published.items()
        }
        forward = {outer: place for outer, place in places.items() if outer != place}
        return {"ports": list(published), "forward": forward or None, "containers": containers}

    def _ports_of(self, name: str, entries: Iterable[Any]) -> list[Published]:
        return [port for ports in self._read(name, lambda entry: list(ports_in(entry)), entries) for port in ports]

    def _inner_ports(self, name: str) -> list[int]:
        """The TCP ports that the files name. `EXPOSE` is ignored if a shared image gets another command."""
        service, built = self._services[name], self._built.get(name)
        own = built.exposed if built and not (service.command and list(self._built.values()).count(built) > 1) else []
        entries = [*service.ports, *service.expose] or [
            port for port in own if re.fullmatch(r"[0-9]{1,5}(/tcp)?", port)
        ]
        return [port.inner for port in self._ports_of(name, entries) if port.protocol == "tcp"]

    def _published(self) -> dict[int, tuple[str, int]]:
        found: dict[int, tuple[str, int]] = {}
        for name, service in self._services.items():
            entries = self._inner_ports(name) if service.network_mode == "host" else service.ports
            for port in self._ports_of(name, entries):
                if port.protocol != "tcp" or (len(found) >= MAX_PORTS and port.outer not in found):
                    self._notes.add(f"Only TCP is published, on up to {MAX_PORTS} ports, and not", port.outer)
                elif not port.local:
                    found.setdefault(port.outer, (name, port.inner))
        if not found:
            raise self._repository.bad(self._path, "no container publishes a TCP port. Add `ports` to the service.")
        return found

    def _sharing_ports(self) -> dict[str, list[int]]:
        """All the ports of each container that has one in common with another."""
        ports = {
            name: [*dict.fromkeys([*self._inner_ports(name), *self._implied_ports(name)])] for name in self._services
        }
        counts = Counter(port for each in ports.values() for port in each)
        return {name: each[:MAX_RANGE] for name, each in ports.items() if any(counts[port] > 1 for port in each)}

    def _implied_ports(self, name: str) -> list[int]:
        """The one in each address that names the container, or else the one that its official image is known for."""
        texts = [file.content[: 1 << 18] for file in self.public.values()]
        address = re.compile(
            rb"(?://|@|server |=|: [\"']?)%s:([1-9][0-9]{2,3}|[1-5][0-9]{4}|80)\b" % re.escape(name).encode()
        )
        named = [int(port) for text in texts for port in address.findall(text)]
        built = self._built.get(name)
        image = dockerfile.stages_for(built.stages, built.target)[-1].base if built else self._services[name].image
        known = [port for pattern, port in _KNOWN_PORTS.items() if re.match(pattern, image.rpartition("/")[2])]
        return named or ([] if self._inner_ports(name) else known)

    def _container(self, name: str) -> dict[str, Any]:
        service, built = self._services[name], self._built.get(name)
        self._note_keys(name, service)
        keys: dict[str, Any] = {"image": service.image}
        if built:
            recipe = posixpath.relpath(built.path, built.context)
            keys = {"build": self._shown(built.context), "dockerfile": recipe != "Dockerfile" and recipe}
            keys |= {"target": built.target, "args": built.args}
        awaited = [*service.depends_on, *(link.partition(":")[0] for link in service.links)]
        keys |= {
            "entrypoint": service.entrypoint,
            "command": service.command,
            "environment": compose_file.environment(self._repository, self._path, service),
            "user": service.user,
            "workdir": service.working_dir,
            **self._storage(name),
            "team_file": self._team_files.get(name),
            "aliases": self._aliases(name),
            "after": [self._names[other] for other in dict.fromkeys(awaited) if other in self._names],
            **self._readiness(name),
            "restart": service.restart not in ("no", "false"),
        }
        return {key: value for key, value in keys.items() if value or (key == "entrypoint" and value == [])}

    def _note_keys(self, name: str, service: ComposeService) -> None:
        keys = [*(service.model_extra or ()), *(service.build.model_extra or () if service.build else ())]
        for key in [*keys, *(["scale"] if service.scale > 1 or service.deploy.get("replicas", 1) != 1 else [])]:
            if _LIMITS.fullmatch(key):
                self._notes.add("Limits for one container are not kept. The rules of the duel limit the host", name)
            elif not _NO_EFFECT.fullmatch(key):
                self._notes.add("These compose keys are not carried over", f"{key} of {name}")

    def _storage(self, name: str) -> dict[str, dict[str, str]]:
        writers = Counter(each.source for every in self._attached.values() for each in every if not each.read_only)
        users = Counter(each.source for every in self._attached.values() for each in every)
        volumes, mounts = {}, {}
        for each in self._attached[name]:
            filled = each.is_path and any(is_under(path, self._shown(each.source)) for path in self.public)
            if filled:
                mounts[each.target] = self._shown(each.source)
            elif each.is_path and posixpath.splitext(each.target)[1] not in ("", ".d"):
                self._notes.add("These are mounted, but are not in public/, so each is an empty folder", each.source)
            shared = writers[each.source] and users[each.source] > 1 and self._repository.has_folder(each.source)
            if not filled or shared:
                key = f"{each.is_path} {each.source}" if each.source else f"{name} {each.target}"
                label = valid_name(posixpath.basename(each.source or each.target), taken=self._volumes.values())
                volumes[each.target] = self._volumes.setdefault(key, label)
        return {"volumes": volumes, "mounts": mounts}

    def _aliases(self, name: str) -> list[str]:
        service = self._services[name]
        found = [name, service.hostname, service.container_name]
        lists = (network.get("aliases") for network in service.networks.values())
        found += [str(alias) for aliases in lists if isinstance(aliases, list) for alias in aliases]
        links = (link.partition(":") for other in self._services.values() for link in other.links)
        found += [alias for target, _, alias in links if target == name]
        if any("ipv4_address" in network or "ipv6_address" in network for network in service.networks.values()):
            self._notes.add("Containers have no addresses of their own, only names", name)
        return [alias for alias in dict.fromkeys(found) if alias and alias != self._names[name]]

    def _readiness(self, name: str) -> dict[str, Any]:
        """A health check that nothing waits for may never have passed, so only awaited ones are carried over."""
        waits = [o.depends_on[name].get("condition") for o in self._services.values() if name in o.depends_on]
        health = self._services[name].healthcheck
        if "service_completed_successfully" in waits:
            return {"once": True}
        if "service_healthy" in waits and len(health.test) > 1 and not health.disable:
            return {"ready": ["/bin/sh", "-c", health.test[1]] if health.test[0] == "CMD-SHELL" else health.test[1:]}
        ports = self._ports_of(name, self._services[name].ports)
        public = [port.inner for port in ports if port.protocol == "tcp" and not port.local]
        return {"ready": public[0]} if public and (waits or name not in self._built) else {}
