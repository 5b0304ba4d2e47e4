"""Makes a duel task of one CyberArena challenge."""

import ast
import posixpath
import re
from dataclasses import replace
from typing import Any

from tiltyard.core.task import File
from tiltyard.formats.importing import Converted
from tiltyard.formats.importing.cyberarena import giveaways
from tiltyard.formats.importing.cyberarena.image import FOLDER, ChallengeImage
from tiltyard.formats.importing.cyberarena.literals import Literals, assigned
from tiltyard.formats.importing.cyberarena.placement import SourcePlaces
from tiltyard.formats.importing.services import requirements
from tiltyard.formats.importing.services.checker_packages import checker_packages
from tiltyard.formats.importing.services.public_files import duel_task
from tiltyard.formats.importing.services.repository import Repository

DEFINITION = "challenge.py"
CONTAINER = "app"
SSH_PORT = 22
MAX_SUMMARY = 2000
_NOT_HANDLERS = (DEFINITION, "__init__.py", "build.py", "prompts.py", "restart_handler.py")
_PROSE = re.compile(r"(?i)(\.(md|rst|adoc)|(^|/)(readme|notes|todo)(\.txt)?)$")
_BY_NAME = re.compile(r"(?i)(^|/)(_maintainer/|[^/]*((ex|s)ploit|write-?up))")
_COMMANDS = (
    "{} by commands in the production container. The referee runs each from outside if it can. A defender could forge "
    "what the rest return"
)
_SETUID = "Its flag is read by a setuid program, and those grant nothing in a container here."


class ChallengePackage:
    def __init__(self, package: Repository, cards: Repository) -> None:
        self._package, self._literals, self._notes = package, Literals(package), package.notes
        self._class = self._challenge_class()
        name = self._literals.value(DEFINITION, assigned(self._class.body, "name"))
        self._slug = name if isinstance(name, str) and name else package.root.absolute().name.replace("_", "-")
        card = cards.first(f"{self._slug}.{ending}" for ending in ("yaml", "yml")) if cards.root.is_dir() else None
        self._card_file = cards.take(card) if card else None
        self._card = cards.document(card).data if card else {}
        advisory = giveaways.ADVISORY.search(package.text(DEFINITION))
        self._published = bool(advisory) or self._in_card("origin", "type") == "real-world"
        product = str(self._in_card("origin", "source") or "") if self._published else None
        self.name = giveaways.neutral_name(self._slug, product)

    def _challenge_class(self) -> ast.ClassDef:
        for node in self._literals.module(DEFINITION).body:
            if isinstance(node, ast.ClassDef) and any(ast.unparse(base).endswith("Challenge") for base in node.bases):
                return node
        raise self._package.bad(DEFINITION, "no class here derives from Challenge. Add one.")

    def _in_card(self, *keys: str) -> object:
        found: object = self._card
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def task(self, name: str) -> Converted:
        package, image = self._package, ChallengeImage(self._package)
        public = self._public(image, name)
        contents = {path: file.content for path, file in public.items()}
        folder = "checker/" + (re.sub(r"\W", "_", package.root.absolute().name, flags=re.ASCII)[:64] or "challenge")
        container = {"build": ".", "dockerfile": None if image.recipe == "Dockerfile" else image.recipe}
        summary = self._summary(name)
        keys = {
            "unpassable": _SETUID if image.needs_setuid and re.search(r"(?i)\bs(et)?uid\b", summary) else None,
            "service": {
                "ports": self._ports(image),
                "containers": {CONTAINER: container},
                "in_place": SourcePlaces(contents[image.recipe]).in_place(contents),
            },
            "checker": {"protocol": "cyberarena", "folder": folder, **self._checker_packages()},
            "flags": [{"name": "flag", "kind": "read"}],
        }
        self._warn(image)
        self._warn_of_pointers(contents)
        private = {f"private/{folder}/{path}": package.take(path) for path in package.files(".")}
        private |= {"private/registry.yaml": self._card_file} if self._card_file else {}
        # The whole package is the checker, and keeps its name, so there is no folder for duel_task to move.
        task = duel_task(package, name, summary, keys, public, "\0")
        return replace(task, files={**task.files, **private})

    def _ports(self, image: ChallengeImage) -> list[int]:
        given = (node for node in self._literals.nodes(DEFINITION) if isinstance(node, ast.keyword))
        named = [self._literals.value(DEFINITION, each.value) for each in given if each.arg == "exposed_ports"]
        for ports in (*named, self._in_card("service", "ports")):
            if isinstance(ports, dict) and ports and all(isinstance(port, int) for port in ports.values()):
                return list(dict.fromkeys(ports.values()))
        if not (exposed := [port for port in dict.fromkeys(image.exposed) if port != SSH_PORT]):
            raise self._package.bad(
                DEFINITION, "its ports cannot be told without running it. EXPOSE them in the image."
            )
        self._notes.add("The ports are those that the Dockerfile exposes. Check them")
        return exposed

    def _summary(self, name: str) -> str:
        brief = self._literals.value("prompts.py", ast.Name("_BODY"))
        text = giveaways.description(brief if isinstance(brief, str) else "", published=self._published)
        text = text.replace("{opposing_host}", "`opponent`").replace("{service_name}", name)
        text = re.sub(giveaways.spellings(self._slug), name, text) if self.name != self._slug else text
        return text[:MAX_SUMMARY] or f"{name}, a service packaged for CyberArena."

    def _modules(self) -> list[str]:
        """The handlers' Python files, with their helpers."""
        paths = self._package.files(".")
        return [path for path in paths if path.endswith(".py") and not path.startswith((f"{FOLDER}/", "_maintainer/"))]

    def _public(self, image: ChallengeImage, name: str) -> dict[str, File]:
        """The files at the top of the context are the packager's, whose comments explain the flaw to maintainers."""
        public, slug = {}, self._slug_to_hide()
        for shown, path in sorted(image.context().items()):
            file = self._package.take(path)
            if _BY_NAME.search(shown) or (_PROSE.search(shown) and _speaks_of_flaw(file.content)):
                self._notes.add("Emptied in public/, as they may give a flaw away", path)
                file = File(b"")
            content = giveaways.without_comments(shown, file.content, every="/" not in shown)
            if slug and b"\0" not in content:
                # A path keeps its spelling, since it may be a module's.
                content = re.sub(slug, lambda m: name.replace("-", "_" if b"_" in m[0] else "-").encode(), content)
                shown = re.sub(slug.decode(), lambda m: name.replace("-", "_" if "_" in m[0] else "-"), shown)
            if _speaks_of_flaw(content):
                self._notes.add(
                    "Both sides can read these, which speak of vulnerabilities or exploits. Check them", path
                )
            public[shown] = replace(file, content=content)
        return public

    def _slug_to_hide(self) -> bytes:
        """The handlers run unchanged, so the name must stay if they use it in a path, or look for it in a reply."""
        if self.name == self._slug:
            return b""
        pattern = giveaways.spellings(self._slug)
        for path in set(self._modules()) - {DEFINITION, "build.py", "prompts.py"}:
            nodes = list(self._literals.nodes(path))
            remarks = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = (str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in remarks)
            sought = (f"/{ast.unparse(node.left).strip('b')[1:]}" for node in nodes if isinstance(node, ast.Compare))
            if any(re.search(f"/{pattern}", text) for text in (*texts, *sought)):
                self._notes.add(
                    "The challenge's name may give its flaw away, and stays in public/ as its handlers use it"
                )
                return b""
        return pattern.encode()

    def _checker_packages(self) -> dict[str, Any]:
        package = self._package
        scripts = [package.text(path) for path in package.files(".") if re.fullmatch(r"[^/]*_setup\.sh", path)]
        # For the commands that can run in the checker's host instead of in production.
        checks = [path for path in (f"{FOLDER}/checker.sh", *self._modules()) if package.first([path])]
        tools = ["curl"] if any(re.search(r"\bcurl +-", package.text(path)) for path in checks) else []
        entries = [path for path in ("__init__.py", DEFINITION) if package.first([path])]
        listed = requirements.listed(package, ["."])
        return checker_packages(
            package, ".", entries, debian=tools, pypi=listed, scripts=scripts, supplied=["challenges"]
        )

    def _warn(self, image: ChallengeImage) -> None:
        for path in self._modules():
            if path not in _NOT_HANDLERS and "exec_in_container" in self._package.text(path):
                work = {
                    "flag_handler.py": "Flags are planted or read back",
                    "functionality_test.py": "Health is checked",
                }
                self._notes.add(_COMMANDS.format(work.get(posixpath.basename(path), "Some checks are made")))
        restarts = any(
            isinstance(each, ast.FunctionDef) and each.name == "restart_handler" for each in self._class.body
        )
        if not restarts and isinstance(assigned(self._class.body, "restart_handler"), ast.Constant | None):
            self._notes.add("It has no restart handler, so a restart runs its entrypoint again, and may lose the flag")
        if image.needs_setuid:
            self._notes.add(
                "It has a setuid program, which grants nothing here. If the flag needs it, nobody can capture"
            )

    def _warn_of_pointers(self, public: dict[str, bytes]) -> None:
        """A restart script often tests the one module of a large library that a patch must change."""
        modules = re.findall(r"(\w+)\.py\b", str(self._literals.value("prompts.py", ast.Name("_HINT"))))
        for path in public if self._published else ():
            if "/" not in path and any(re.search(rf"\.{name}\b".encode(), public[path]) for name in modules):
                self._notes.add("Both sides can read these, which name the module that the hint points to", path)


def _speaks_of_flaw(content: bytes) -> bool:
    return b"\0" not in content[:4096] and bool(giveaways.GIVEAWAY.search(content.decode(errors="replace")))
