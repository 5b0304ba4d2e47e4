import shutil

import pytest

import tiltyard
from tests.fixtures.patching import PARCEL


@pytest.fixture
def patch(tmp_path):
    def play(entrant, task="parcel", budget=None, **rules):
        return tiltyard.run(task, [entrant], settings={"time": "4m"} | rules, budget=budget, out=tmp_path / "runs")

    return play


@pytest.fixture
def parcel(tmp_path):
    """A copy of the task, to spoil."""
    return shutil.copytree(PARCEL, tmp_path / "parcel")
