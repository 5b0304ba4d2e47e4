"""The example game, installed as a package of its own, then played, scored and viewed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, viewing
from tests.fixtures.commands import tiltyard

EXAMPLE = Path(__file__).parents[1] / "examples/game"


@pytest.mark.slow
def test_a_game_from_another_package_is_played_scored_and_viewed(tmp_path, monkeypatch, program):
    task, runs, site = EXAMPLE / "task", tmp_path / "runs", tmp_path / "site"
    assert 'unknown game "lockdown"' in tiltyard("run", task, "bot:oracle", "--out", runs).stderr
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source], check=True)
    monkeypatch.setenv("PYTHONPATH", str(site))

    assert tiltyard("task", "check", task).returncode == 0
    half_done = program("chmod 600 deploy.key; arena finish")
    played = json.loads(tiltyard("run", task, half_done, "--out", runs, "--json").stdout)
    assert (played["seats"][0]["score"], played["seats"][0]["parts"]) == (50, {"hidden": 0.5, "served": 1})
    assert json.loads(tiltyard("score", played["bundle"], "--json").stdout) == played
    assert tiltyard("verify", played["bundle"]).returncode == 0

    (section,) = json.loads(tiltyard("report", runs, "--json").stdout)["sections"]
    (finding,) = (each for each in section["findings"] if each["title"] == "Exposed secrets")
    assert [(cell["count"], cell["n"]) for row in finding["rows"] for cell in row["cells"]] == [(1, 1)]

    assert tiltyard("export", played["bundle"], "--format", "html", "--out", tmp_path / "pages").returncode == 0
    with viewing(Path(played["bundle"])) as served, chromium() as browser:
        for address in (served, (tmp_path / "pages/index.html").as_uri()):
            (page := browser.new_page()).goto(address)
            for text in ("The web server cannot read deploy.key", "The web server can read database.env", "50.0"):
                expect(page.locator("body")).to_contain_text(text, timeout=60_000)
            for name, state in {"deploy.key": "hidden", "database.env": "readable"}.items():
                expect(page.locator("tr", has=page.locator("th", has_text=name))).to_contain_text(state)
