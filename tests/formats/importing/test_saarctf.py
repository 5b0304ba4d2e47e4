"""saarCTF's services, and FAUST's that need a whole machine. tests/games/duel/service/test_vulnbox.py plays one."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.services import REPOSITORIES, imported, repository
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.core.task import subtree
from tiltyard.formats.importing import Failed
from tiltyard.formats.importing.run import import_tasks
from tiltyard.formats.importing.saarctf.source import without_hints
from tiltyard.formats.importing.services.programs import commands
from tiltyard.formats.importing.services.programs.install import for_ipv4
from tiltyard.store.trees import read_tree

CHECKER = "checkers/interface.py"
CLASS = "class A(gamelib.ServiceInterface):\n def store_flags(self, team, tick):\n  "
CONFIG = 'interface_file = "interface.py"\ninterface_class = "A"\n'


@pytest.fixture
def convert(tmp_path):
    def run(changes=None, name="pinwall"):
        result = imported(repository(name, tmp_path, changes), tmp_path / "out")
        return open_task(result.path)[1], "\n".join(result.warnings)

    return run


def test_the_checker_is_unchanged_and_what_gives_a_flaw_away_is_private(convert):
    task, warnings = convert({"gamelib/__init__.py": "", "gamelib/ci/x.py": "", "README.md": "The flaw"})
    public, private = subtree(task.files, "public"), subtree(task.files, "private")
    assert {path for path in public if not path.startswith("vulnbox/")} == {
        *("build.sh", "install.sh", "service/wall.py", "servicename")
    }
    assert subtree(private, "checker") == read_tree(REPOSITORIES / "pinwall/checkers")
    assert {path for path in private if not path.startswith("checker/")} == {
        *("exploits/x.sh", "gamelib/__init__.py", "service/tests/wildcards", "service/wall.py")
    }
    assert private["service/wall.py"].content.replace(b"  # VULN: wildcards", b"") == public["service/wall.py"].content
    assert (task.spec.checker.command, task.spec.checker.payloads) == ("interface.py:Pinwall", (0, 3))
    assert (task.spec.service.ports, "Cron jobs are not run" in warnings) == ((8077,), True)


def test_a_year_gives_each_service_and_goes_on_past_a_damaged_one(tmp_path):
    repository("pinwall", tmp_path / "year", {"install.sh": None}).rename(tmp_path / "year/Broken")
    repository("pinwall", tmp_path / "year")
    broken, whole = import_tasks(tmp_path / "year", tmp_path / "out")
    assert (isinstance(broken, Failed), "Broken/install.sh: missing" in str(broken), whole.name) == (
        True,
        True,
        "pinwall",
    )


@pytest.mark.parametrize(
    ("code", "config", "payloads", "count"),
    [
        ("self.get_flag(team, tick)", "", (), 1),
        ("self.get_flag(team, tick, 1)", "", (1,), 1),
        ("kind = tick % 3; self.get_flag(team, tick, kind)", "", (), 3),
        ("self.get_flag(team, tick, pick())", CONFIG + "num_payloads = 4", (), 4),
        ("a = b; b = a; self.get_flag(team, tick, a)", "", (), 1),
    ],
)
def test_stores_are_counted_from_the_payloads_of_get_flag(convert, code, config, payloads, count):
    task, warnings = convert({CHECKER: CLASS + code, "checkers/config.toml": config})
    assert (task.spec.checker.payloads, len(task.spec.stores)) == (payloads, count)
    assert ("Not every payload" in warnings) == code.startswith("a = b")


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"install.sh": "echo 'deb https://debs.example.org/ stable main' >list"}, "reached: debs.example.org."),
        ({"install.sh": "make", "service/Makefile": "x.h:\n\twget https://example.org/x.h"}, "reached: example.org."),
        ({"build.sh": "gcc -m32 a.c"}, "32-bit programs"),
        ({"install.sh": "go build"}, "Go's module proxy"),
        ({"checkers/config.toml": 'ports = ["tcp:1", "udp:2"]'}, "and not: udp:2"),
        ({"build.sh": "make; rm service/*.py"}, "removed from what the teams got. Check them: service/*.py"),
    ],
)
def test_what_is_missing_is_named(convert, changes, warning):
    assert warning in convert(changes)[1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"servicename": "a; reboot"}, "servicename: it must hold a user's name"),
        ({"checkers/config.toml": "ports = ["}, "config.toml: it cannot be read"),
        ({"checkers/config.toml": 'ports = ["tcp:http"]'}, '"http" is not a port'),
        ({"checkers/config": "../install.sh:A"}, "which is not a class here"),
        ({"checkers/other.py": CLASS + "pass"}, "2 classes here derive from ServiceInterface"),
        ({"docker-compose.yml": None}, "no TCP port of the service is named"),
        ({"service": None}, "service: it holds no files"),
    ],
)
def test_a_damaged_service_is_refused_with_the_file_and_the_cause(convert, changes, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        convert(changes)


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("a = 1; //VULN: or\r\n", "a = 1;\r\n"),
        ('f("x // y"); // exploit here', 'f("x // y");'),
        ('get("a // exploit");', None),
        ("see(http://exploit.test);", None),
        ("/* a // vuln */ b();", None),
        ("vulnerable(); // fast", None),
    ],
)
def test_only_a_comment_is_removed_for_what_it_says(line, left):
    assert without_hints("a.c", line.encode()) == (left or line).encode()


@given(st.lists(st.sampled_from(["//", "'", '"', " ", "\n", "vuln", "x;"])).map("".join))
def test_removing_comments_keeps_the_lines_and_their_beginnings(text):
    for old, new in zip(text.split("\n"), without_hints("a.c", text.encode()).decode().split("\n"), strict=True):
        assert old.startswith(new)


def test_a_faust_service_on_the_systems_daemons_gets_a_whole_machine(convert):
    metadata = """
slug: daybook
install:
  debian_packages: [nginx, uwsgi, netcat]
  postinst_commands: [usermod -aG daybook www-data, sysctl -w a=b]
checker: {script_path: checker/check.py, max_duration: 900}
"""
    site = "server {\n  listen [::]:7070;\n  listen 127.0.0.1:81;\n  # listen 82;\n}"
    changes = {"metadata.yml": metadata, "src/daybook.socket": None, "src/nginx.conf": site}
    changes |= {"Makefile": "install:\n\tcp src/* /srv\n\ttest -d .git", ".git/HEAD": "", "notes/flaw": ""}
    task, warnings = convert(changes, "daybook")
    assert {path.partition("/")[0] for path in subtree(task.files, "public")} == {
        *("Makefile", "src", "install-service.sh", "vulnbox")
    }
    (container,) = task.spec.service.containers.values()
    assert (task.spec.service.ports, container.team_file, task.spec.checker.timeout) == ((7070,), "/etc/team-num", 300)
    assert b" nginx uwsgi netcat-openbsd make\n" in task.files[container.recipe].content
    assert task.files["public/install-service.sh"].content.endswith(b"\nusermod -aG daybook www-data\n")
    assert "are not run: sysctl -w a=b" in warnings


def test_a_mount_of_the_teams_number_is_supplied(convert):
    compose = "services: {a: {image: a, ports: [79], volumes: ['/etc/team-num:/app/team:ro']}}"
    task, warnings = convert({"docker-compose.yml": compose}, "logbook")
    container = task.spec.service.containers["a"]
    assert (container.team_file, container.volumes, "team-num" in warnings) == ("/app/team", {}, False)


@pytest.mark.parametrize(("types", "installed"), [("20.14.9", "typescript@5.6 a"), ("22.10.0", "typescript a")])
def test_typescript_is_held_back_if_the_locked_types_are_too_old_for_the_latest(convert, types, installed):
    files = {
        "docker-compose.yml": "services: {a: {build: app, ports: [79]}}",
        "app/Dockerfile": "FROM a\nRUN npm install -g typescript a",
        "app/package-lock.json": json.dumps({"packages": {"node_modules/@types/node": {"version": types}}}),
    }
    task, _ = convert(files, "logbook")
    assert task.files[task.spec.service.containers["a"].recipe].content.decode().endswith(f"-g {installed}")


def test_a_download_is_repeated_from_what_it_fetched_the_first_time(tmp_path, monkeypatch, capfd):
    (wget := tmp_path / "wget").write_text('#!/bin/sh\necho file >"${1#-O}"; echo near >named; echo output')
    wget.chmod(0o755)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(commands.boot, "PATH", str(tmp_path))
    monkeypatch.setattr(commands.snapshots, "STORE", tmp_path)
    made = [tmp_path / "far", tmp_path / "work/named"]
    for _ in range(2):
        assert commands.download("wget", [f"-O{made[0]}", "https://example.test/a"]) == 0
        assert [*(path.read_text() for path in made), capfd.readouterr().out] == ["file\n", "near\n", "output\n"]
        wget.write_text("#!/bin/sh\nexit 4")
        for path in made:
            path.unlink()
    assert commands.download("wget", ["https://example.test/other"]) == 4


def test_nginx_listens_on_ipv4_too_unless_it_does_already():
    assert for_ipv4("listen [::]:81 ssl ipv6only=on;") == "listen 81 ssl;"
    assert for_ipv4(both := "listen 80;\nlisten [::]:80;") == both
