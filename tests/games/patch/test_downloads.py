import json

import pytest

from tiltyard.core.task import File
from tiltyard.core.topology import Build, Image, Topology
from tiltyard.games.patch import layout
from tiltyard.sandbox.conformance.shared_network import SUBNETS, sh, spec, succeeds
from tiltyard.sandbox.runc.deployer import RuncDeployer

# The site is on the builder's own loopback, and is gone when the host starts.
SITE = "http://127.0.0.1:8000"
FETCHING = f"""
ln -s /usr/bin/python3 {layout.HOME}/python3
mkdir /src /site && cd /site && echo sample >a.txt
git init -q -b main data && git -C data -c user.name=a -c user.email=a@b commit -q --allow-empty -m first
git -C data update-server-info
python3 -m http.server 8000 >/dev/null 2>&1 &
until nc -z 127.0.0.1 8000; do sleep 0.1; done
cd {layout.HOME}
python3 -c "from programs import downloads; downloads.get([], [], ['{SITE}/data/.git'], ['{SITE}/a.txt'])"
rm -r /site
"""


@pytest.mark.slow
@pytest.mark.anyio
async def test_a_script_gets_what_was_fetched_beforehand_and_nothing_else():
    settings = {f"{layout.HOME}/project.json": File(json.dumps({"repository": ""}).encode())}
    image = Image(builds=(Build(layout._programs("programs") | settings, FETCHING),))
    topology = Topology(subnets=SUBNETS, hosts=(spec("a", image="it"),))
    async with RuncDeployer().deploy(topology, {"it": image}) as network:
        host = network.hosts["a"]
        asking = f"wget -q {SITE}/a.txt -O b; cat b; curl -sL {SITE}/a.txt; git clone -q --depth 1 {SITE}/data/.git d"
        assert (await sh(host, f"{asking}; git -C d log --format=%s")).split() == ["sample", "sample", "first"]
        assert await succeeds(host, "curl --version")
        assert not await succeeds(host, f"curl {SITE}/other")
