"""CyberArena's protocol: a Python package with one `Challenge`, whose handlers are called in this process.

Besides what every checker does, the handlers start and restart the service.
"""

import contextlib
import importlib
import inspect
import os
import pickle
import random
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from . import cyberarena_interface as interface
from .adapter import Adapter, Failure
from .cyberarena_commands import Answer, Commands


def load(folder: str) -> interface.Challenge:
    package = ModuleType("challenges")
    package.__path__ = [os.path.dirname(folder)]
    vars(package)["interface"] = interface
    sys.modules.update({"challenges": package, "challenges.interface": interface})
    name = f"challenges.{os.path.basename(folder)}"
    for module in (name, f"{name}.challenge"):
        classes = {each for each in vars(importlib.import_module(module)).values() if inspect.isclass(each)}
        found = [each for each in classes - {interface.Challenge} if issubclass(each, interface.Challenge)]
        if found := [each for each in found if not inspect.isabstract(each)]:
            break
    if len(found) != 1:
        raise SystemExit(f"{name} must export one Challenge, and has {len(found)}")
    return found[0]()


def failures(result: interface.CheckResult) -> list[interface.CheckResult]:
    """The deepest checks that failed."""
    return [] if result.passed else [leaf for child in result.children or () for leaf in failures(child)] or [result]


class Checker(Adapter):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        os.environ.update(HOME=str(self.scratch), PWNLIB_NOTERM="1")
        os.chdir(self.scratch)
        self.challenge = challenge = load(config["folder"])
        self.flags, self.test = challenge.flag_handler, challenge.functionality_test
        self.restarter = challenge.restart_handler
        if not hasattr(self.flags, "plant_one"):
            raise SystemExit("the flag handler has no plant_one. Only a SingleFlagHandler can be run")
        self.commands = Commands(config)
        words = re.split(r"[-_]", challenge.name), re.split(r"[-_]", os.path.basename(config["folder"]))
        self._slug = re.compile("|".join(rf"\b{'[-_]'.join(map(re.escape, each))}\b" for each in words))

    def attempt(self, tick: int, name: str, arguments: list[Any]) -> dict[str, Any]:
        # Every job is a fork, and would draw the same numbers. The runner seeds only `random`.
        if generator := sys.modules.get("numpy.random"):
            generator.seed(random.getrandbits(32))
        step = dict(super().attempt(tick, name, arguments))
        # The defender reads the detail, and a challenge is often named after its flaw.
        step["detail"] = self._slug.sub(self.config["name"], step.get("detail", ""))
        if lines := ", ".join(dict.fromkeys(self.commands.in_production)):
            step["trace"] = f"{step.get('trace', '')}\nRan in production: {lines}".strip()
        return step

    def _target(self, run: Callable[[str, float], Answer], seconds: float) -> interface.VulboxTarget:
        def exec_in(_: str, command: str, timeout: float | None = None) -> Answer:
            return run(command, min(timeout or seconds, seconds))

        ports = dict(self.challenge.vulbox.exposed_ports)
        return interface.VulboxTarget(self.address, ports, {"exec_in_container": exec_in})

    @property
    def target(self) -> interface.VulboxTarget:
        return self._target(self.commands.run, self.config["timeout"])

    @contextlib.contextmanager
    def _calling(self, step: str, otherwise: str) -> Iterator[None]:
        """A handler reports a service's failure by raising, so no exception is a crash. Its text may hold a flag."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            outcome = (
                "timeout" if isinstance(error, TimeoutError) else "down" if isinstance(error, OSError) else otherwise
            )
            raise Failure(outcome, f"{step} raised {type(error).__name__}", traceback.format_exc()) from None

    def _require(self, result: interface.CheckResult) -> None:
        if failed := failures(result):
            raise Failure("faulty", "; ".join(f"{each.name}: {each.detail}".removesuffix(": ") for each in failed))

    def start(self, seconds: float) -> bool:
        target = self._target(self.commands.run_in_production, seconds)
        try:
            self.challenge.initial_start(target, target.meta["exec_in_container"])
        except Exception as error:  # noqa: BLE001 - as in _calling, but no flag exists yet
            raise Failure("down", str(error), traceback.format_exc()) from None
        return True

    def restart(self, seconds: float) -> bool:
        if not self.restarter:
            return False
        with self._calling("the restart handler", "down"):
            result = self.restarter.run(self._target(self.commands.run_in_production, seconds))
        self._require(result)
        return True

    def exercise(self) -> None:
        with self._calling("the functionality test", "faulty"):
            result = self.test.run(self.target)
        self._require(result)
        # A command in production proves nothing of what others see, and the front accepts every connection.
        if self.commands.asked and (reach := self.commands.ask_referee("reach"))[0]:
            raise Failure("down", f"port {reach[1]} cannot be reached from outside the host")

    def recall(self, state: None) -> None:
        """A functionality test keeps nothing. Read-backs are what ask for earlier data."""

    def plant(self, name: str, flag: str) -> tuple[str, int]:
        """The handle stays here, since some hold whole files."""
        with self._calling("plant_one", "faulty"):
            handle = self.flags.plant_one(self.target, flag)
            hint = self.flags.flag_id(handle)
        (self.scratch / f"handle.{self.tick}").write_bytes(pickle.dumps(handle))
        return "" if hint is None else str(hint), self.tick

    def fetch(self, name: str, state: int) -> str:
        handle = pickle.loads((self.scratch / f"handle.{state}").read_bytes())
        with self._calling("retrieve", "missing"):
            return str(self.flags.retrieve(self.target, handle) or "")
