import subprocess

import pytest

from tests.fixtures.seasons import Gate, install_claims


@pytest.fixture(autouse=True)
def claims(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)


@pytest.fixture
def gate(tmp_path, monkeypatch):
    yield (gate := Gate(tmp_path, monkeypatch))
    gate.open()


@pytest.fixture
def start():
    """Starts processes that end with the test."""
    started = []

    def start(words, **options):
        started.append(subprocess.Popen(list(map(str, words)), text=True, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
