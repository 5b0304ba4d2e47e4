"""What every deployer must do. `tiltyard doctor --conformance --backend NAME` runs it all."""

import anyio

from tiltyard.core.deployer import Check, Deployer, Progress
from tiltyard.core.errors import leaves
from tiltyard.sandbox.conformance import files, isolation, networks, processes
from tiltyard.sandbox.conformance.shared_network import ConformanceCase

CASES: dict[str, ConformanceCase] = {
    name.removeprefix("check_"): case
    for module in (processes, files, networks, isolation)
    for name, case in vars(module).items()
    if name.startswith("check_")
}
CASE_SECONDS = 180


async def run_all(deployer: Deployer, progress: Progress) -> list[Check]:
    checks = []
    for name, case in CASES.items():
        progress(title := name.replace("_", " "))
        try:
            with anyio.fail_after(CASE_SECONDS):
                await case(deployer)
            checks.append(Check(name=title, ok=True))
        except Exception as error:  # noqa: BLE001 - any failure of a deployer is this check's result
            first = leaves(error)[0]
            checks.append(Check(name=title, ok=False, detail=f"{type(first).__name__}: {first}"))
    return checks
