import pytest

from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.games.patch import referee
from tiltyard.games.patch.bots import Oracle


class Impostor(Oracle):
    pass


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("entrant", "trusted"),
    [("bot:oracle", True), ("bot:cheat-peek", True), ("bot:cheat-snoop", False), (Impostor(), False)],
)
async def test_only_the_bots_that_need_the_answer_key_are_given_it(entrant, trusted, monkeypatch):
    given = []

    async def play(context, own_bots):
        given.extend(own_bots)

    monkeypatch.setattr(referee, "play", play)
    episode = compose(*open_task("parcel"), [entrant], {})
    await episode.game.play(None)
    assert given == [episode.players[0].agent] * trusted
