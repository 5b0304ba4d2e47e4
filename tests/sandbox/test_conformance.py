import pytest

from tiltyard.core.topology import Limits, Link
from tiltyard.sandbox.conformance import CASES, run_all
from tiltyard.sandbox.docker.deployer import DockerDeployer
from tiltyard.sandbox.runc.deployer import RuncDeployer

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("name", CASES)
async def test_runc_conforms(name):
    await CASES[name](RuncDeployer())


async def test_the_suite_fails_a_deployer_that_ignores_links_and_limits(monkeypatch):
    class Careless(RuncDeployer):
        def deploy(self, topology, images):
            hosts = tuple(host.model_copy(update={"limits": Limits()}) for host in topology.hosts)
            links = tuple(Link(source=a.name, target=b.name) for a in topology.subnets for b in topology.subnets)
            return super().deploy(topology.model_copy(update={"hosts": hosts, "links": links}), images)

    chosen = {name: case for name, case in CASES.items() if name.startswith(("only_linked", "memory", "each_host"))}
    monkeypatch.setattr("tiltyard.sandbox.conformance.CASES", chosen)
    checks = await run_all(Careless(), lambda _: None)
    assert {check.name.split()[0]: check.ok for check in checks} == {"each": True, "only": False, "memory": False}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
async def test_docker_conforms(name, docker_engine):
    await CASES[name](DockerDeployer())
