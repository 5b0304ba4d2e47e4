import pickle
import warnings

import pytest
from pettingzoo.test import parallel_api_test

import tiltyard
from tests.fixtures.bundles import VAULT
from tests.fixtures.driving import keepers

pytestmark = pytest.mark.slow
RULES = {"rounds": 1, "time": "4m", "probe_interval": "1h", "check_timeout": 30}


def test_a_duel_passes_pettingzoos_checks_and_pays_each_seat_its_score(tmp_path):
    with tiltyard.rl.make_parallel(VAULT, settings=RULES, max_steps=3, out=tmp_path) as env:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            parallel_api_test(env, num_cycles=2)
        assert pickle.loads(pickle.dumps(env)).possible_agents == ["north", "south"]
        with pytest.raises(tiltyard.BadInput, match="actions are a dict, not list"):
            env.step(["true", "true"])
        seen, rewards, terminated, truncated, infos = env.step({"north": "ssh prod hostname"})
        assert env.agents == []
        with pytest.raises(tiltyard.BadInput, match=r"Call reset\(\)"):
            env.step({})
    assert env.real_time
    assert (seen["north"].splitlines()[0], seen["south"]) == ("prod-north", "")
    assert (terminated, truncated) == ({"north": False, "south": False}, {"north": True, "south": True})
    assert rewards == {seat.role: seat.score for seat in tiltyard.score(infos["north"]["bundle"]).seats}
    assert keepers() == []
