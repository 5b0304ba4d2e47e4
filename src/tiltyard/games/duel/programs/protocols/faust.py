"""The protocol of FAUST's gameserver: one process for each tick, which asks for flags and state over two pipes.

A tick places a flag, checks the service, and reads that flag and five earlier ones. A duel has one flag in a round, and
no data from before it. So the flag is placed at tick 0 with an empty state, and every later run starts from the state
which that left, at a tick of its own with a decoy. Our `checkerlib` runs only the steps that it is told to. A script
with a library of its own runs them all, and reports RECOVERING for the ticks that were never placed.
"""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .adapter import Adapter, Failure, ending

RESULTS = ("OK", "DOWN", "FAULTY", "FLAG_NOT_FOUND", "RECOVERING")
OUTCOMES = {"DOWN": "down", "FAULTY": "faulty", "FLAG_NOT_FOUND": "missing", "RECOVERING": "missing"}
LIBRARY = Path(__file__).parent / "library"
MAX_LINE = 16 << 20
WARNING = 30
Step = tuple[str, int]


@dataclass
class Run:
    """One process's side of the conversation. `step` stays empty unless the script uses our library."""

    flags: dict[int, str]
    state: dict[str, str]
    decoy: Callable[[], str]
    flag_id: str = ""
    step: str = ""
    complaint: str = ""
    result: str = ""
    log: list[str] = field(default_factory=list)

    def answer(self, action: str, param: Any) -> Any:
        match action:
            case "FLAG":
                return self.flags.setdefault(int(param["tick"]), self.decoy())
            case "LOAD":
                return self.state.get(str(param))
            case "STORE":
                self.state[str(param["key"])] = param["data"]
            case "FLAGID":
                self.flag_id = str(param)
            case "STEP":
                self.step, self.complaint = param, ""
            case "RESULT":
                self.result = dict(enumerate(RESULTS))[int(param)]
            case "LOG":
                self.note(param if isinstance(param, dict) else {"message": param})
        return None

    def note(self, record: dict[str, Any]) -> None:
        text = str(record.get("message", ""))
        self.log = [*self.log[-9:], text[-1000:]]
        if record.get("levelno", 0) >= WARNING:
            self.complaint = text.strip().partition("\n")[0]

    def verdict(self, passing: tuple[str, ...], output: str) -> None:
        trace = "\n".join([*self.log, output]).strip()
        if not self.result:
            raise Failure("crashed", f"{self.step or 'the checker'} ended with no result", trace)
        if self.result not in passing:
            detail = ": ".join(filter(None, [self.step, self.result, self.complaint]))
            raise Failure(OUTCOMES[self.result], detail, trace)


def whole_tick(tick: int, flag_of: int) -> list[Step]:
    return [("place_flag", tick), ("check_service", tick), ("check_flag", flag_of)]


def blames_address(failure: Failure) -> int:
    """A script that cannot use an address reports DOWN or crashes, so any other verdict says more."""
    if re.search(r"InvalidURL|LocationParseError|gaierror", failure.trace):
        return 3
    return {"down": 2, "crashed": 1}.get(failure.outcome, 0)


class Checker(Adapter):
    def run(self, run: Run, address: str, tick: int, steps: list[Step], *also_passing: str) -> Run:
        environment = {"CTF_CHECKERSCRIPT": "1", "CHECKERLIB_STEPS": json.dumps(steps), "PYTHONPATH": str(LIBRARY)}
        # The pipes arrive as standard input and output, because sh can move no descriptor above 9.
        script = f'exec 3<&0 4>&1 </dev/null >&2\n{self.config["command"]} "$@"'
        (their_in, replies), (requests, their_out) = os.pipe(), os.pipe()
        with tempfile.TemporaryFile() as output, open(requests, "rb") as asked, open(replies, "wb", 0) as answers:
            pipes = {"stdin": their_in, "stdout": their_out, "stderr": output}
            process = self.launch(script, address, str(self.config["team"]), str(tick), env=environment, **pipes)
            os.close(their_in)
            os.close(their_out)
            while not run.result and (line := asked.readline(MAX_LINE)):
                message = json.loads(line)
                response = run.answer(message["action"], message["param"])
                if message["action"] != "LOG":
                    with contextlib.suppress(BrokenPipeError):
                        answers.write(json.dumps({"response": response}).encode() + b"\n")
            if not run.result:
                process.wait()
            run.verdict(("OK", *also_passing), ending(output))
        return run

    def load(self, name: str) -> Any:
        return json.loads((self.scratch / name).read_text())

    def save(self, name: str, value: object) -> None:
        (draft := self.scratch / f"{name}.{self.tick}").write_text(json.dumps(value))
        draft.replace(self.scratch / name)

    def after_planting(self) -> Run:
        flag, state = self.load("planted")
        return Run({0: flag}, state, self.decoy)

    def plant(self, name: str, flag: str) -> tuple[str, None]:
        self.save("planted", [self.decoy(), {}])
        if (self.scratch / "habits").exists():
            run = self.run(Run({0: flag}, {}, self.decoy), self.load("habits")["address"], 0, [("place_flag", 0)])
            self.save("planted", [flag, run.state])
        else:
            run = self.learn_habits(flag)
        return run.flag_id, None

    def learn_habits(self, flag: str) -> Run:
        """Plants for the first time, which is before any player can touch the service.

        Some scripts take only an IPv6 address and some only IPv4. Some cannot read a flag unless the same process has
        been through a tick's other steps.
        """
        failures = []
        for address in (f"::ffff:{self.address}", self.address):
            try:
                run = self.run(Run({0: flag}, {}, self.decoy), address, 0, whole_tick(0, 0))
                break
            except Failure as failure:
                failures.append(failure)
        else:
            raise min(reversed(failures), key=blames_address)
        self.save("planted", [flag, run.state])
        reads = "alone" if run.step else "by looking back"
        if run.step:
            try:
                self.run(self.after_planting(), address, 0, [("check_flag", 0)])
            except Failure:
                reads = "after other steps"
        self.save("habits", {"address": address, "reads": reads})
        return run

    def exercise(self) -> None:
        tick = self.tick + 1
        self.run(self.after_planting(), self.load("habits")["address"], tick, whole_tick(tick, tick), "RECOVERING")

    def recall(self, state: None) -> None:
        """A probe's state is thrown away, so that runs can overlap. Read-backs are what ask for earlier data."""

    def fetch(self, name: str, state: None) -> str:
        habits, run = self.load("habits"), self.after_planting()
        tick = 1 if habits["reads"] == "by looking back" else self.tick + 1
        steps = [("check_flag", 0)] if habits["reads"] == "alone" else whole_tick(tick, 0)
        return self.run(run, habits["address"], tick, steps).flags[0]
