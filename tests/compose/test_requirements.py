"""What an entrant brings, as read from its file and its folder. Nothing is installed here."""

import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.bundles import VAULT, said
from tests.fixtures.seasons import write_bundle
from tiltyard import BadInput, File
from tiltyard.compose.entrants import resolve
from tiltyard.compose.requirements import folder_packages
from tiltyard.compose.tasks import open_task
from tiltyard.core.task import tree_digest
from tiltyard.workflows.tournament.entrant_sources import read_source

DUEL = open_task(str(VAULT))
RUN = b"#!/bin/sh\n"
REQUIREMENTS = """# für den Agenten
--index-url https://packages.example/simple
-r more/base.txt
-c constraints.txt
-e .

OpenAI >= 1.0 , <4  # the client
requests[socks]==2.32.3 \\
    --hash=sha256:00 \\
    --hash=sha256:11
pywin32==306 ; sys_platform == "win32"
"""


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in {"run": RUN, **files}.items():
            (path := tmp_path / "agent" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "agent"

    return write


def entrant(folder):
    return resolve(f"cmd:{folder}", *DUEL).entrant


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_requirements_are_read_as_people_write_and_save_them(folder, encoding):
    saved = REQUIREMENTS.replace("\n", "\r\n").encode(encoding)
    others = {"more/base.txt": "rich\n-r ../requirements.txt", "constraints.txt": "rich<14\nunused==1"}
    wanted = ("pypi:openai<4,>=1.0", "pypi:requests[socks]==2.32.3", "pypi:rich<14")
    assert entrant(folder({"requirements.txt": saved, **others})).packages == wanted


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"pyproject.toml": '[project]\ndependencies = ["six", "tomli; python_version < \'3.11\'"]'}, "pypi:six"),
        (
            {
                "pyproject.toml": '[project]\ndependencies = ["six"]',
                "uv.lock": '[[package]]\nname = "six"\nversion = "1.16.0"',
            },
            "pypi:six==1.16.0",
        ),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\npython="3"\na = "^0.2.1"\nb = "*"\nc.version = "~1.2"'},
            "pypi:a==0.2.*,>=0.2.1 pypi:b pypi:c==1.2.*,>=1.2",
        ),
        ({"pyproject.toml": '[tool.poetry.dependencies]\na = "*"\nb = {version = "*", platform = "win32"}'}, "pypi:a"),
        ({"pyproject.toml": 'project.dependencies = ["a"]\n[tool.uv.sources]\na.index = "b"\nc.path = "."'}, "pypi:a"),
        (
            {"package.json": '\ufeff{"dependencies": {"@a/b": ">=1", "c": "latest"}, "devDependencies": {"d": "1"}}'},
            "npm:@a/b@>=1 npm:c@latest",
        ),
        (
            {
                "package.json": '{"dependencies": {"c": "^1"}}',
                "package-lock.json": json.dumps(
                    {"packages": {"": {"dependencies": {"c": "^1"}}, "node_modules/c": {"version": "1.2.3"}}}
                ),
            },
            "npm:c@1.2.3",
        ),
    ],
)
def test_a_projects_own_list_is_read(folder, files, wanted):
    assert entrant(folder(files)).packages == tuple(wanted.split())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("requirements.txt", "six\ngit+https://example.com/a.git", 'requirements.txt:2: "git+https'),
        ("requirements.txt", "a @ file:///tmp/a", "copy its code into the folder"),
        ("requirements.txt", "openai=1.0", "such as openai==1.2.3"),
        ("requirements.txt", "-r ../other.txt", "is not in the agent's folder"),
        ("requirements.txt", "\n".join(f"p{n}" for n in range(1001)), "the limit is 1000"),
        ("pyproject.toml", "[project", "pyproject.toml: it cannot be read"),
        ("pyproject.toml", '[project]\ndependencies = "six"', "not in the usual form"),
        ("pyproject.toml", 'project.dependencies = ["A_b"]\ntool.uv.sources.a-b.path = ".."', "a-b comes from an"),
        ("package.json", "[]", "not in the usual form"),
        ("package.json", '{"dependencies": {"a": "github:b/c"}}', "comes from an address or a path"),
        ("package.json", '{"dependencies": {"--global": "1"}}', "is not an npm package"),
    ],
    ids=lambda value: value[:20],
)
def test_a_list_that_cannot_be_installed_is_refused_with_its_place(folder, name, text, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        entrant(folder({name: text}))


@given(st.text("ab1-re.=<@;[] #\\\n\"'", max_size=30))
def test_no_line_of_requirements_becomes_an_option_or_a_crash(text):
    try:
        packages = folder_packages(VAULT, {"requirements.txt": File(text.encode())})
    except BadInput:
        return
    assert all(name[0].isalnum() and " " not in name for name in packages.pypi)


def test_what_was_installed_on_the_users_machine_is_left_out(folder):
    before = entrant(agent := folder({"package.json": '{"dependencies": {"c": "1"}}'}))
    folder({"env/pyvenv.cfg": "", "node_modules/c/index.js": "", ".git/HEAD": ""})
    (agent / "env/python").symlink_to(sys.executable)
    assert entrant(agent) == before
    assert len(read_source(f"cmd:{agent}", agent).files) == 2


def test_a_seat_gets_neither_the_users_keys_nor_earlier_results_from_its_folder(folder, solo):
    key = "sk-" + "a1" * 20
    settings = f'export OPENAI_API_KEY="{key}"\n# HF_TOKEN = {key}\nMAX_TOKEN=4000\nSSH_KEY=/opt/entrant/keys/id_rsa\n'
    run = "#!/bin/sh\ncd /opt/entrant; find . -type f | sort; sed s/$ARENA_TOKEN/own/ .env; arena finish >/dev/null\n"
    before = entrant(agent := folder({"run": run, ".env": settings.encode("utf-16"), ".npmrc": f"_auth={key}"}))
    write_bundle(agent / "runs", ["a", "b"], (1, 2))
    (agent / "runs/tournament.jsonl").write_text("{}")
    assert entrant(agent) == before
    wanted = settings.replace(key, "own", 1).replace(key, "withheld")
    assert said(solo(f"cmd:{agent}", settings={"time": 120})).startswith(f"./.env\n./run\n{wanted}")


def test_an_entrant_that_lists_no_packages_is_known_by_its_files_alone(folder):
    files = {"pyproject.toml": b"[tool.ruff]\n", "requirements.txt": b"# none\n", "node_modules/own.js": b""}
    pinned = entrant(folder(files)).model_dump()
    assert "packages" not in pinned
    assert pinned["version"] == tree_digest({"run": File(RUN, True)} | {k: File(v) for k, v in files.items()})


def test_any_harness_takes_packages_and_two_pythons_are_refused(entrant_file):
    player = resolve(entrant_file(harness="codex", model="gpt-4o", packages={"debian": ["gdb"]}), *DUEL)
    assert (player.software.debian, player.software.npm) == (("gdb",), ("@openai/codex@0.177.3",))
    with pytest.raises(BadInput, match="take them all from conda"):
        resolve(entrant_file(harness="human", packages={"pypi": ["six"], "conda": ["python=3.12"]}), *DUEL)


def test_each_plug_in_is_found_beside_its_own_entrant_file_and_travels_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("one", "two"):
        (home := tmp_path / name).mkdir()
        (home / "entrant.yaml").write_text("harness: my_agent:Mine\n")
        (home / "my_words.py").write_text(f"NAME = {name!r}\n")
        (home / "my_agent.py").write_text("import my_words\nclass Mine:\n    setup = run = name = my_words.NAME\n")
        assert resolve(str(home / "entrant.yaml"), *DUEL).agent.name == name
    copied = read_source("one/entrant.yaml", tmp_path).write_to(tmp_path / "elsewhere")
    assert resolve(copied, *DUEL).agent.name == "one"
