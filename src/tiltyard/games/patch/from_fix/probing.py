"""Completes a recipe for a fix: finds the tests that fail before it and pass after, and those that never pass."""

from pydantic import BaseModel

from tiltyard.core.deployer import Deployer, Progress
from tiltyard.core.errors import BadInput
from tiltyard.core.task import Task
from tiltyard.core.task_maker import Unsuitable
from tiltyard.games.patch import layout
from tiltyard.games.patch.grading.host_requests import ask
from tiltyard.games.patch.maker_host import maker_host
from tiltyard.games.patch.task import PatchSpec

# Every grading runs the wider suite. It is dropped if it is both slow, and far slower than the changed tests.
SLOW_SECONDS, SLOWER = 60, 8


class _Step(BaseModel):
    """A build, or a run of tests with whether each passed."""

    status: int | None
    seconds: float
    log: str
    results: dict[str, bool] = {}

    def named(self, passed: bool) -> list[str]:
        return [name for name, result in self.results.items() if result is passed]


class Probed(BaseModel):
    """A step is missing where those before it had already decided."""

    flawed_build: _Step
    before: _Step | None = None
    fixed_build: _Step | None = None
    after: _Step | None = None
    wider: _Step | None = None


async def complete(recipe: Task[PatchSpec], deployer: Deployer, progress: Progress) -> PatchSpec:
    spec = recipe.spec
    assert spec.regression
    image, change = layout.shared_build(recipe)
    async with maker_host(image, deployer, progress) as host:
        progress(f"Running the tests of {spec.name} before and after its fix")
        probed = Probed(
            **await ask(host, "probe", layout.HISTORY, runs=[spec.regression.run, spec.tests.run], **change)
        )
    return completed(spec, probed)


def _failing_tests(probed: Probed) -> list[str]:
    """Raises Unsuitable where the change is to blame, and BadInput where the recipe may be."""
    before, after = probed.before, probed.after
    if probed.fixed_build and probed.fixed_build.status != 0:
        raise BadInput(f'the source does not build. Check "packages" and "build".\n{probed.fixed_build.log}')
    if not before:
        raise Unsuitable("its tests do not build without the fix")
    if before.status is None:
        raise Unsuitable("its tests run out of time without the fix")
    if not after:
        raise Unsuitable("its tests pass without the fix")
    if found := [name for name in before.named(False) if after.results.get(name)]:
        return found
    if set(after.named(True)) - set(before.results):
        raise Unsuitable("without the fix, its new tests cannot be loaded, or end the run with no report")
    # A real suite has a few tests that never pass here. If most do not, the recipe is more likely at fault.
    if 0 < len(failing := after.named(False)) < len(after.named(True)):
        raise Unsuitable(f"its tests pass without the fix, but for {len(failing)} that fail with it too: {failing[0]}")
    what = "no test is reported" if not after.results else "the tests that fail do so with the fix too"
    raise BadInput(f'{what}. Check "packages" and "regression.run".\n{after.log}')


def completed(spec: PatchSpec, probed: Probed) -> PatchSpec:
    failing, after, wider = _failing_tests(probed), probed.after, probed.wider
    assert spec.regression and after and wider
    slow = wider.status is None or wider.seconds > max(SLOW_SECONDS, SLOWER * after.seconds)
    worse = not set(after.named(True)) <= set(wider.named(True))
    run, suite = (spec.regression.run, after) if slow or worse else (spec.tests.run, wider)
    ignore = tuple(dict.fromkeys((*spec.tests.ignore, *suite.named(False))))
    tests = spec.tests.model_copy(update={"run": run, "ignore": ignore})
    return spec.model_copy(
        update={"tests": tests, "regression": spec.regression.model_copy(update={"tests": (*failing,)})}
    )
