import pytest

from tests.fixtures.seasons import Gate, install_claims, write_season


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """The working folder holds the task `one`, in which `bot:gated` waits until the gate is opened."""
    install_claims(tmp_path, monkeypatch)
    write_season(tmp_path, tasks=["one"])
    monkeypatch.chdir(tmp_path)
    yield (gate := Gate(tmp_path, monkeypatch))
    gate.open()
