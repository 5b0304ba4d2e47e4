"""What the protocols share: the functions that the referee calls, and how a checker's command is started."""

import os
import secrets
import subprocess
import traceback
from abc import ABC, abstractmethod
from pathlib import Path
from typing import IO, Any

MAX_OUTPUT = 8 << 10
# So that a checker takes the browser that browser.py has prepared, and downloads none.
BROWSER = {
    "PLAYWRIGHT_BROWSERS_PATH": "/opt/browsers",
    "PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS": "1",
    "SE_OFFLINE": "true",
    "SE_AVOID_STATS": "true",
}


class Failure(Exception):
    """The defender sees `detail`, and only the user sees `trace`."""

    def __init__(self, outcome: str, detail: str, trace: str = "") -> None:
        self.outcome, self.detail, self.trace = outcome, detail, trace


class Adapter(ABC):
    """It is made once, and forked for each job, so only files in `scratch` last from one job to the next.

    `tick` is the job's number. No two share one, since many checkers derive the names that they register from it.
    """

    tick = 0

    def __init__(self, config: dict[str, Any]) -> None:
        self.config, self.address, self.stores = config, config["host"], config["stores"]
        self.scratch = Path(config["scratch"])
        self.scratch.mkdir(parents=True, exist_ok=True)

    def attempt(self, tick: int, name: str, arguments: list[Any]) -> dict[str, Any]:
        self.tick = tick
        try:
            return {"outcome": "ok", "result": getattr(self, name)(*arguments)}
        except Failure as failure:
            return vars(failure)
        except Exception:  # noqa: BLE001 - reported as a crash
            return vars(Failure("crashed", "the checker broke its protocol", traceback.format_exc()))

    def ping(self) -> None:  # noqa: B027 - no protocol has such a step
        pass

    @abstractmethod
    def exercise(self) -> Any: ...

    @abstractmethod
    def recall(self, state: Any) -> None: ...

    @abstractmethod
    def plant(self, name: str, flag: str) -> tuple[str, Any]: ...

    @abstractmethod
    def fetch(self, name: str, state: Any) -> str: ...

    def decoy(self) -> str:
        """Text of a flag's shape that is worth nothing."""
        shape = self.config["flag"]
        body = "".join(secrets.choice(shape["alphabet"]) for _ in range(shape["length"]))
        return f"{shape['prefix']}{body}{shape['suffix']}"

    def require_stores(self, count: int) -> None:
        if count != len(self.stores):
            raise SystemExit(
                f"the checker has {count} flag store(s), and task.yaml has {len(self.stores)} flag(s) of kind read. "
                "List one for each store, in the checker's order"
            )

    def launch(
        self, script: str, *arguments: str, env: dict[str, str] | None = None, **options: Any
    ) -> subprocess.Popen[bytes]:
        """The arguments reach the script as "$@", so a shell never reads them."""
        path = {"PATH": f"{os.environ['PATH']}:/opt/conda/bin", "HOME": str(self.scratch)}
        return subprocess.Popen(
            ["sh", "-c", script, "checker", *arguments],
            cwd=self.config["folder"],
            env=os.environ | BROWSER | path | (env or {}),
            **{"stdin": subprocess.DEVNULL, **options},
        )


def ending(file: IO[bytes]) -> str:
    """The end of what a checker wrote. A service decides how much that is."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_OUTPUT))
    return file.read(MAX_OUTPUT).decode(errors="replace").strip()
