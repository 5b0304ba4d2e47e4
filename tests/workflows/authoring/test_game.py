"""The host that a step is played in."""

import pytest

from tests.fixtures.authors import IDEA
from tiltyard.compose import plugins
from tiltyard.core.task import subtree
from tiltyard.core.topology import Image, Packages, Source
from tiltyard.games.duel.task import DuelSpec
from tiltyard.workflows.authoring import source
from tiltyard.workflows.authoring.briefing import drafted_games, reference
from tiltyard.workflows.authoring.draft_files import Draft
from tiltyard.workflows.authoring.game import GAME
from tiltyard.workflows.authoring.pipeline import AuthoringRequest
from tiltyard.workflows.authoring.verifier import load


@pytest.fixture
def planned(program, tmp_path):
    def plan(origin, draft=None):
        request = AuthoringRequest(origin, "duel", {"rules": program("true")}, Packages(), 4, "1m", None, tmp_path)
        episode = request.episode("rules", 1, {}, draft)
        return GAME.plan(episode.task, episode.rules)

    return plan


def test_a_reviewer_gets_a_drafts_packages_but_not_its_build_and_no_link(planned):
    service = {"build": "touch /etc/rc.local", "start": "true", "ports": [4000]}
    draft = DuelSpec(
        game="duel", name="a", packages={"debian": ["nodejs"]}, service=service, flags=[{"name": "a", "kind": "read"}]
    )
    plan = planned(source.read_source(IDEA), draft)
    assert [(image.packages.debian, image.builds) for image in plan.images.values()] == [(("nodejs",), ())]
    assert plan.topology.links == ()


@pytest.mark.anyio
async def test_a_repositorys_release_is_checked_out_at_its_commit(planned):
    release = Source(registry="git", name="https://git.invalid/a", version="v1")
    plan = planned(source.DraftSource("a", {}, {"flawed": release}))
    # The repository is made in the host, where the download would have put it.
    downloaded = f"""
        git init -q /a; cd /a; mkdir src; git config user.name test; git config user.email test@localhost
        for text in old new; do echo $text >src/file; git add .; git commit -qm $text; done
        git clone -q --bare /a {release.folder}/tree; git rev-parse HEAD~ >{release.folder}/pin; cd /
    """
    async with plugins.deployer("runc").deploy(plan.topology, {"desk": Image()}) as network:
        host = network.hosts["desk"]
        assert (await host.exec(["sh", "-ec", downloaded + plan.images["desk"].builds[0].script])).ok
        assert await host.read("/work/source/flawed/src/file") == b"old\n"


@pytest.mark.parametrize("game", drafted_games())
def test_agents_get_each_games_guide_and_an_example_that_is_a_task_of_it(game):
    given = reference(game)
    assert b"task.yaml" in given["guide.md"].content and ("checkkit.py" in given) == (game == "duel")
    assert load(Draft(subtree(given, "example")), plugins.game(game), {}).spec.game == game
