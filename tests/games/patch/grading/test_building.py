import pytest

from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task
from tiltyard.games.patch import layout
from tiltyard.games.patch.grading.host_requests import read_key
from tiltyard.games.patch.grading.hosts import GradingHosts
from tiltyard.games.patch.rules import PatchRules


@pytest.mark.slow
@pytest.mark.anyio
async def test_a_build_that_tracks_headers_finds_an_untouched_object_up_to_date():
    task, guard = open_task("stencil")[1], f"{layout.HOME}/guard.h"
    plan = layout.plan(task, PatchRules())
    async with plugins.deployer(plugins.DEFAULT_BACKEND).deploy(plan.topology, plan.images) as network:
        hosts = GradingHosts(network, key := await read_key(network.hosts["reference"], task))
        _, way, _ = await hosts.apply(key.fix, lambda _: False)
        await hosts.builder.exec(["sh", "-c", f"echo 'int a;' > a.c && gcc -include {guard} -MMD -c a.c"], cwd="/tmp")
        await hosts.build(way, (), poison=True)
        assert b"poison" in await hosts.builder.read(guard)
        assert (await hosts.builder.exec(["make", "--question", "-f", "a.d", "a.o"], cwd="/tmp")).ok
