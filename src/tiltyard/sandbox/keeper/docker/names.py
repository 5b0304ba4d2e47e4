"""Containers are named tiltyard-KEEPER-PART, and that is how they are found and removed.

Not by label, since an image inherits its builder's labels and would pass them to a user's own containers.
"""

import re
import time
from concurrent.futures.thread import ThreadPoolExecutor

from .engine import Engine

PREFIX, KEEPER = "tiltyard-", "keeper"
_OURS = re.compile(rf"({PREFIX}[0-9a-f]{{16}}-)\w+")
# A keeper that was made but not started is given this long before it is taken for abandoned.
_STARTING_SECONDS = 600


def remove(engine: Engine, names: list[str]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(engine.remove, names))


def sweep(engine: Engine) -> None:
    """Removes what was left when a keeper and its referee were both killed, or the machine went down."""
    found = engine.containers(PREFIX)

    def abandoned(prefix: str) -> bool:
        keeper = found.get(prefix + KEEPER, {"State": "gone"})
        if keeper["State"] == "created":
            return bool(time.time() - keeper["Created"] > _STARTING_SECONDS)
        return keeper["State"] not in ("running", "paused")

    remove(engine, [name for name in found if (ours := _OURS.fullmatch(name)) and abandoned(ours[1])])
