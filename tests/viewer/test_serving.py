"""The two ways out: `tiltyard view`, and static pages."""

import contextlib
import json
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from benchmarks.browser import viewing
from benchmarks.bundles import write_season
from tests.fixtures.commands import COMMAND, tiltyard
from tests.fixtures.seasons import eventually
from tests.viewer.samples import DUEL, export_one_interval, season_of
from tiltyard.core.errors import BadInput
from tiltyard.viewer.static import export_html


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_server_only_reads_only_for_loopback_and_only_what_it_made(tmp_path):
    bundle = shutil.copytree(DUEL, tmp_path / "bundle")
    (tmp_path / "secret.txt").write_text("private words")
    with viewing(bundle, "--rules", "classic") as address, httpx.Client(base_url=address, trust_env=False) as client:
        port = client.base_url.port
        listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if " 0A " in line]
        assert f"0100007F:{port:04X}" in listening
        assert client.get("data/bundle/replay").json()["seats"][0]["final"]["score"] == "77.8"
        assert client.get("", headers={"Host": f"localhost:{port}"}).status_code == 200
        replies = [client.get("data/index", headers={"Host": f"rebound.test:{port}"}), client.put("data/index")]
        assert [reply.status_code for reply in replies] == [400, 405]
        for path in ("%2e%2e/secret.txt", "data/%2e%2e/secret.txt", f"data/{tmp_path}/secret.txt", "manifest.json"):
            replies.append(client.get(path))
            assert replies[-1].status_code == 404 or replies[-1].json() == {
                "error": "There is nothing at this address."
            }
        for reply in [*replies, client.get("")]:
            assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
            assert "unsafe" not in reply.headers["Content-Security-Policy"]
    assert files(bundle) == files(DUEL)


@pytest.mark.slow
def test_bad_input_to_the_command_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, words in (
            ([tmp_path / "absent"], "absent: no such folder"),
            ([DUEL, "--rules", "strikt"], 'Did you mean "strict"?'),
            ([DUEL, "--port", taken.getsockname()[1]], "Choose another with --port"),
        ):
            done = tiltyard("view", *arguments)
            assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.slow
def test_a_large_season_is_read_whole_opens_the_user_s_browser_and_stops_quietly(tmp_path):
    write_season(tmp_path / "season", 120, 1)
    (opener := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" >{tmp_path}/opened\n')
    opener.chmod(0o755)
    command, opened = [*COMMAND, "view", tmp_path / "season"], tmp_path / "opened"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env={"BROWSER": str(opener)}, **pipes) as process, contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        address = eventually(lambda: opened.exists() and opened.read_text()).strip()
        eventually(lambda: not httpx.get(f"{address}data/index", trust_env=False, timeout=None).json()["unread"])
        assert len(httpx.get(f"{address}data/episodes", trust_env=False, timeout=None).json()) == 120
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, output.strip(), len(errors.splitlines())) == (0, address, 1)


def test_an_export_names_what_it_left_out_but_not_the_user_s_folders(tmp_path):
    season = season_of(tmp_path / "season", "duel")
    (shutil.copytree(DUEL, season / "cut") / "events.jsonl").write_text("")
    next((season / "duel/blobs").iterdir()).write_text("changed")
    (problem,) = export_one_interval(season, tmp_path / "pages")
    written = b"".join(files(tmp_path / "pages").values())
    assert problem.startswith(f"{season}/cut/events.jsonl: ")
    assert b"cut/events.jsonl: " in written and b"the blob was changed" in written
    assert json.dumps(str(tmp_path))[1:-1].encode() not in written


def test_an_export_replaces_an_earlier_one_and_nothing_else(tmp_path, monkeypatch):
    (pages := tmp_path / "pages").mkdir()
    monkeypatch.chdir(pages)
    export_one_interval(season_of(tmp_path / "season", "duel"), Path())
    Path("CNAME").write_text("mine")
    export_html(DUEL, pages)
    assert ({path.name for path in Path("data").iterdir()}, files(pages)["CNAME"]) == ({"index.js", DUEL.name}, b"mine")
    Path("data/mine.js").write_text("mine")
    before = files(tmp_path)
    for out in (pages, pages / "CNAME", pages / "CNAME/inside", tmp_path / "season"):
        with pytest.raises(BadInput, match="--out"):
            export_html(DUEL, out)
    assert files(tmp_path) == before
