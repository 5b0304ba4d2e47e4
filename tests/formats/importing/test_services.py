"""ENOWARS and FAUST repositories. tests/games/duel/test_container_play.py plays what comes of them."""

import contextlib
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.services import REPOSITORIES, imported, repository
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.core.task import subtree
from tiltyard.formats.importing.services import compose_file
from tiltyard.formats.importing.services.programs import units
from tiltyard.store.trees import read_tree

COMPOSE, CHECKER = "service/docker-compose.yml", "checker/src/checker.py"
MADE = 'checker = Enochecker("a", 8055)\n'


@pytest.fixture
def convert(tmp_path):
    def run(name, changes=None):
        source = repository(name, tmp_path, changes) if isinstance(name, str) else name
        result = imported(source, tmp_path / "out")
        return open_task(result.path)[1], "\n".join(result.warnings)

    return run


def desk(lines):
    return {COMPOSE: f"services:\n  desk:\n    build: .\n    ports: ['8055:80']\n{lines}"}


@pytest.mark.parametrize(
    ("name", "public"),
    [
        ("cloakroom", ".env Dockerfile docker-compose.yml entrypoint.sh pegs.py src/desk.py"),
        ("logbook", "Dockerfile.imported book/book.py book/start.sh docker-compose.yml pages/greeting"),
        (
            "daybook",
            "Makefile launch/build.sh launch/listen.py launch/start.sh src/daybook.sh src/daybook.socket "
            "src/daybook@.service",
        ),
    ],
    ids=["enowars", "faust", "faust-units"],
)
def test_the_service_is_public_and_the_checker_private_and_unchanged(convert, name, public):
    task, warnings = convert(name)
    assert sorted(subtree(task.files, "public")) == public.split()
    assert subtree(task.files, "private/checker") == read_tree(REPOSITORIES / name / "checker")
    assert (task.spec.name, task.spec.unproved, task.spec.mechanisms) == (name, True, ("unproved",))
    assert "The task is unproved" in warnings


def test_an_enowars_checker_keeps_its_command_packages_and_stores(convert):
    spec = convert("cloakroom")[0].spec
    assert (spec.checker.protocol, spec.checker.folder) == ("enochecker3", "checker/src")
    assert spec.checker.command == "env TICKET_BYTES=8 gunicorn -c gunicorn.conf.py 'checker:app()'"
    assert spec.checker.packages.pypi == ("enochecker3==0.10.0", "gunicorn", "uvicorn")
    assert (spec.stores, spec.service.forward) == (("store-0", "store-1"), {8055: 80})


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({CHECKER: MADE + "# @checker.putflag(5)\n@checker.putflag(0)\ndef put(): exit(1)"}, 1),
        ({CHECKER: MADE + "LAST = 2\n@checker.putflag(\n  0, LAST\n)\ndef put(): ..."}, 3),
        ({CHECKER: MADE + "checker.putflag(*range(4))(put)"}, 4),
        ({CHECKER: MADE + "@checker.putflag(1)\ndef put[T](): ..."}, 2),
        ({"checker/src/stores/c.py": "@checker.putflag(2)\ndef put(): ..."}, 3),
        ({"checker/src/example.py": MADE + "@checker.putflag(7)\ndef put(): ..."}, 2),
    ],
)
def test_flag_stores_are_counted_from_the_source(convert, files, count):
    assert len(convert("cloakroom", files)[0].spec.stores) == count


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "-r more.txt\npywin32; os_name=='nt'", "more.txt": "faker == 9.1 \\\n --hash=sha256:0"},
        {"requirements.txt": "\ufefffaker==9.1\r\n".encode("utf-16-le")},
        {
            "pyproject.toml": '[project]\ndependencies=["faker>=9"]',
            "uv.lock": '[[package]]\nname="faker"\nversion="9.1"',
        },
        {"pyproject.toml": '[tool.poetry.dependencies]\npython="^3.9"\nfaker={version="9.1"}'},
        {"Pipfile": '[packages]\nfaker="==9.1"'},
    ],
)
def test_a_checkers_packages_come_from_whichever_file_lists_them(convert, files):
    changes = {"checker/requirements.txt": None} | {f"checker/{path}": text for path, text in files.items()}
    assert convert("cloakroom", changes)[0].spec.checker.packages.pypi == (
        "faker==9.1",
        "enochecker3",
        "uvicorn",
        "gunicorn",
    )


def test_an_enowars_checker_gets_its_volume_and_what_its_entrypoint_prepares(convert):
    changes = {
        "checker/Dockerfile": "FROM a\nWORKDIR /c\nENTRYPOINT su -c /go.sh checker",
        "checker/docker-compose.yaml": "services: {c: {build: ., volumes: ['./keys:/c/keys']}}",
        "checker/go.sh": "set -e\npython3 -c '\nprint(1)'\n/home/c/bin/gunicorn checker:app\n",
    }
    script = "mkdir -p keys\nset -e\npython3 -c '\nprint(1)'\nexec uvicorn checker:checker.app"
    assert shlex.split(convert("cloakroom", changes)[0].spec.checker.command) == ["bash", "-c", script]


def test_pins_that_cannot_be_installed_today_are_moved_on(convert):
    task, warnings = convert("cloakroom", {"checker/requirements.txt": "gmpy2==2.0.8\nenochecker3\nuvicorn==0.14.0"})
    assert task.spec.checker.packages.pypi == ("gmpy2==2.1.4", "enochecker3", "uvicorn", "gunicorn")
    assert "a later release is used: gmpy2==2.0.8 (2.1.4)" in warnings


def test_the_long_forms_of_compose_carry_over(convert, monkeypatch):
    monkeypatch.setenv("OF_THE_MACHINE", "secret")
    task, warnings = convert(
        "cloakroom",
        {
            "service/db.env": "export A='$x y'\nB=1 # one\n",
            "service/uploads/.gitkeep": "",
            COMPOSE: """
x-shared: &shared {restart: always, volumes: [{type: bind, source: ./uploads, target: /up/}]}
services:
  Front.Desk:
    <<: *shared
    build: {context: ., args: [MODE=fast]}
    ports: [{published: "8055", target: 80}, "[::]:9000-9001:90-91", 1080, "127.0.0.1:5000:5000", 53:53/udp]
    links: ["db:store"]
    entrypoint: []
  db:
    <<: *shared
    image: postgres:${VERSION:-${PEGS_PORT}}
    env_file: db.env
    environment: {B: true, C: "$$HOME", D: "${OF_THE_MACHINE}"}
  debug: {image: shell, profiles: [debug]}
""",
        },
    )
    service = task.spec.service
    front, db = service.containers.values()
    assert (service.ports, service.listens) == ((8055, 9000, 9001, 1080), (80, 90, 91, 1080))
    assert (front.aliases, front.after, front.entrypoint, front.args) == (
        ("Front.Desk",),
        ("db",),
        (),
        {"MODE": "fast"},
    )
    assert (db.image, db.aliases, db.restart) == ("postgres:7000", ("store",), True)
    assert db.environment == {"A": "$x y", "B": "true", "C": "$HOME", "D": ""}
    assert front.volumes == db.volumes == db.mounts == {"/up": "uploads"}
    assert all(word in warnings for word in ("OF_THE_MACHINE", "and not: 53", "not started: debug"))


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        (desk("    privileged: true"), "not carried over: privileged of desk"),
        (desk("    volumes: ['/var/run/docker.sock:/var/run/docker.sock']"), "Docker socket"),
        ({"service/entrypoint.sh": "#!/bin/sh\nnpm ci && exec a"}, "too: `npm ci` in public/entrypoint.sh"),
        ({"service/Dockerfile": "FROM a\nRUN curl https://a.example/b"}, "must reach: a.example"),
        (desk("  other: {image: redis, networks: [inner]}"), "not kept apart"),
        ({COMPOSE: "desk: {build: ., ports: [81]}"}, "connects to port 8055"),
        (
            {"service/src/desk.py": "# VULN: here"},
            "speak of vulnerabilities or exploits. Check them: service/src/desk.py",
        ),
        ({"service/entrypoint.sh": "#!/bin/sh\r\n"}, "Windows line ends"),
        ({"checker/requirements.txt": "git+https://example.org/a/enochecker3.git@x"}, "from PyPI under that name"),
        ({CHECKER: MADE + "checker.putflag(n())(put)"}, "not all could be counted"),
    ],
)
def test_what_does_not_carry_over_is_said(convert, changes, warning):
    assert warning in convert("cloakroom", changes)[1]


def test_a_build_that_copies_the_whole_repository_gets_nothing_that_gives_a_flaw_away(convert):
    changes = {
        "Dockerfile": "FROM a\nCOPY README.md .\nCOPY . .",
        "book/full_exploit.py": "",
        "book/HINTS.txt": "The vulnerability is in the keys.",
        "book/copy.py": "from ctf_gameserver import checkerlib",
        "patches/keys.diff": "",
        "notes.py": "",
    }
    task, warnings = convert("logbook", changes)
    public = subtree(task.files, "public")
    kept = "Dockerfile Dockerfile.deps Makefile README.md book/book.py book/start.sh docker-compose.yml notes.py"
    assert (sorted(public), public["README.md"].content) == ([*kept.split(), "pages/greeting"], b"")
    assert "Kept out of public/" in warnings


def test_a_link_is_followed_inside_the_repository_and_never_out(convert, tmp_path):
    source = repository("cloakroom", tmp_path)
    (tmp_path / "secret").write_text("of the machine")
    (source / "checker").rename(source / "checker3")
    for link, target in {
        "checker": "checker3",
        "service/out": "../../secret",
        "service/loop": ".",
        "service/same.py": "pegs.py",
        "service/conf": "../checker3/src",
    }.items():
        (source / link).symlink_to(target)
    task, warnings = convert(source)
    assert task.files["public/same.py"] == task.files["public/pegs.py"]
    assert not [path for path in task.files if path.startswith(("public/out", "public/loop", "public/conf"))]
    assert "service/loop, service/out" in warnings


def test_an_image_that_is_built_only_to_stand_on_joins_the_dockerfile(convert):
    compose = """
services:
  deps: {scale: 0, image: "r.test/deps:latest", build: lib}
  app: {build: app, ports: [79]}
"""
    files = {"lib/Dockerfile": "FROM a AS x\nCOPY list /\n", "lib/list": "", "app/main": ""}
    files["app/Dockerfile"] = "ARG V=1\nFROM r.test/deps AS x\nCOPY . .\nFROM b:$V\nCOPY --from=0 /m /m"
    task, _ = convert("logbook", files | {"docker-compose.yml": compose})
    assert task.files[task.spec.service.containers["app"].recipe].content.decode().split("\n") == [
        *("ARG V=1", "FROM a AS base0-0-0", 'COPY ["lib/list", "/"]', ""),
        *("FROM base0-0-0 AS x", 'COPY ["app", "."]', "FROM b:1", "COPY --from=1 /m /m", ""),
    ]


def test_containers_that_share_a_port_each_get_their_own(convert):
    others = "  a: {image: nginx, ports: ['81:80', '2222:22']}\n  b: {image: redis}\n  c: {image: 'redis:7'}\n"
    others += (
        "  d: {image: x, environment: {PEER: 'http://e:7000/'}, expose: [7000]}\n  e: {image: x}\n  f: {image: mongo}"
    )
    service = convert("cloakroom", desk(others))[0].spec.service
    assert service.forward == {8055: "desk:80", 81: "a:80", 2222: "a:22"}
    assert {name: list(ports) for name, ports in service.moved.items()} == {
        **{"desk": [80], "a": [80, 22], "b": [6379], "c": [6379], "d": [7000], "e": [7000]}
    }
    assert service.listens == (service.moved["desk"][80], *service.moved["a"].values())


@pytest.mark.parametrize(
    "source",
    [
        'from enochecker3 import Enochecker as E\nclass A(E): ...\nclass B(A): ...\nchecker = B("kiosk", 8055)',
        'class A(enochecker3.Enochecker):\n def __init__(self): super().__init__("kiosk", 8055)\nchecker = A()',
    ],
)
def test_a_checker_may_come_of_a_subclass_and_a_dockerfile_be_in_lower_case(convert, source):
    changes = {
        CHECKER: f"{source}\nchecker.putflag(0)(put)",
        "service/Dockerfile": None,
        "service/dockerfile": "FROM a",
    }
    spec = convert("cloakroom", changes)[0].spec
    assert (spec.name, spec.service.containers["desk"].dockerfile) == ("kiosk", "dockerfile")


def test_a_cache_that_does_not_fit_is_left_out_and_any_other_folder_is_named(convert, tmp_path, monkeypatch):
    monkeypatch.setattr("tiltyard.formats.importing.services.repository.MAX_BYTES", 50_000)
    source = repository("cloakroom", tmp_path, {f"service/src/.deps/{n}/part": bytes(20_000) for n in range(3)})
    task, warnings = convert(source)
    assert "again: service/src/.deps." in warnings and not [path for path in task.files if ".deps" in path]
    (source / "service/src/.deps").rename(source / "service/src/films")
    with pytest.raises(BadInput, match="service/src/films: with this, the task"):
        convert(source)


def test_a_daemon_with_no_socket_takes_its_port_from_the_checker(convert):
    unit = "[Service]\nUser=daybook\nExecStart=/srv/daybook/daybook 'a; b' \\\n ${HOME}/x\n"
    task, warnings = convert("daybook", {"src/daybook.socket": None, "src/daybook.service": unit})
    assert (
        """exec /srv/daybook/daybook 'a; b' "${HOME}"/x) &""" in task.files["public/launch/start.sh"].content.decode()
    )
    assert (task.spec.service.ports, "79 is taken from checker/check.py" in warnings) == ((79,), True)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("cloakroom", {COMPOSE: None}, "docker-compose.yml: missing"),
        ("cloakroom", {COMPOSE: "services:\n\tdesk: {}"}, "docker-compose.yml:2: YAML does not allow a tab"),
        ("cloakroom", desk("    command: '\"open'"), "docker-compose.yml:5: command: No closing quotation"),
        ("cloakroom", desk("  other: {image: a, ports: [http]}"), 'other: "http" is not a port'),
        ("cloakroom", desk("  other: {build: ../..}"), "not a folder of the repository"),
        ("cloakroom", {COMPOSE: "services: {desk: {build: .}}"}, "no container publishes"),
        ("cloakroom", {"service/Dockerfile": None}, "service/Dockerfile: missing"),
        ("cloakroom", {"service/Dockerfile": b"\xff\0"}, "service/Dockerfile: this cannot be built"),
        ("cloakroom", {CHECKER: None, "checker/main.rs": ""}, "Only a checker built on enochecker3"),
        ("cloakroom", {CHECKER: "from enochecker import BaseChecker"}, "from before enochecker3"),
        ("cloakroom", {CHECKER: MADE}, "checker.py: it has 0 `putflag` variants"),
        ("cloakroom", {"checker/requirements.txt": None, "checker/pyproject.toml": "["}, "pyproject.toml: its dep"),
        ("logbook", {"metadata.yml": "checker: {module: a, class: B}"}, "metadata.yml:1: the checker is a class"),
        ("logbook", {"metadata.yml": "checker: {script_path: ../x/y}"}, "not a file in a folder of the repository"),
        ("logbook", {"Dockerfile.deps": "FROM registry.test/logbook"}, "in a circle"),
        ("daybook", {"src/daybook.socket": None}, "Makefile: the service has no systemd unit"),
    ],
)
def test_a_damaged_repository_is_refused_with_the_file_and_the_cause(convert, name, changes, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        convert(name, changes)


@given(st.text("0123456789:-/[].tcpro=\n\\#", max_size=30))
def test_any_port_volume_or_unit_is_read_or_refused(text):
    with contextlib.suppress(ValueError):
        assert len(list(compose_file.ports_in(text))) <= compose_file.MAX_RANGE
    with contextlib.suppress(ValueError):
        assert compose_file.volume_in(text).target.startswith("/")
    assert all(value for values in units.parse_unit(text).values() for value in values)
