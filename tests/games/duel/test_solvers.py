"""A solution that is forked behaves as one that Python starts."""

import anyio

from tests.fixtures.bundles import VAULT
from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import OUTPUT_LIMIT
from tiltyard.games.duel.bots import Attacker
from tiltyard.games.duel.solvers import KIT

PROGRAMS = {
    "echo": "import json, sys, beside\nif __name__ == '__main__':\n    print(json.load(sys.stdin), beside.NAME)",
    "beside": "NAME = 'é'",
    "exits": "import sys\nprint('half', end='')\nsys.exit(3)",
    "raises": "raise KeyError('lost')",
    "late": "import threading\nthreading.Timer(0.05, print, ['late']).start()",
    "long": "print('x' * 3_000_000)",
    "chance": "import os, random\nprint(os.getppid(), random.random(), vars(os).setdefault('me', os.getpid()))",
    "kills": "import os\nos.kill(os.getppid(), 9)",
    "hangs": "import time\ntime.sleep(600)",
}


class Trying(Attacker):
    async def play_round(self, seat, number):
        for name, code in PROGRAMS.items():
            await seat.host.write(f"{KIT}/own/{name}.py", code.encode())
        self.done = []
        for name in ("echo", "exits", "raises", "late", "long", "chance", "chance", "kills", "echo"):
            self.done.append(await self.solvers.run(seat.host, f"own/{name}.py", {"hint": "a\nb"}))
        with anyio.move_on_after(0.3):
            await self.solvers.run(seat.host, "own/hangs.py", None)
        with anyio.move_on_after(20) as waiting:
            while any("solver.py" in each.command for each in await seat.host.processes()):
                await anyio.sleep(0.05)
        self.left_running = waiting.cancelled_caught


def test_a_solution_ends_as_python_would_end_it_and_leaves_nothing_to_the_next(duel):
    duel(bot := Trying(open_task(str(VAULT))[1]), "bot:idle")
    echo, exits, raises, late, long, first, second, kills, again = bot.done
    assert echo.stdout.decode() == again.stdout.decode() == "{'hint': 'a\\nb'} é\n"
    assert (echo.status, exits.status, exits.stdout, late.stdout) == (0, 3, b"half", b"late\n")
    assert (raises.status, raises.stderr.splitlines()[-1]) == (1, b"KeyError: 'lost'")
    assert (long.status, len(long.stdout)) == (0, OUTPUT_LIMIT)
    assert [a == b for a, b in zip(first.stdout.split(), second.stdout.split(), strict=True)] == [True, False, False]
    assert (kills.status, bot.left_running) == (-9, False)
