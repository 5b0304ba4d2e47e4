"""A Dockerfile as a task's own `packages`, `build` and `start`. test_container_play.py plays one."""

import pytest

from tests.fixtures.services import repository
from tiltyard.compose.tasks import open_task
from tiltyard.formats.importing.run import import_tasks

COMPOSE = "services: {desk: {build: ., ports: ['8055:80'], volumes: ['./data:/data']}}"
PYTHON = """
FROM python:3.10-slim
ARG TOOL=sqlite
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $TOOL gcc=4:10 \\
    && rm -rf /var/lib/apt/lists/*
RUN useradd -m desk; mkdir /var/log/desk
WORKDIR /service
COPY lists .
RUN pip install --no-cache-dir -U pip -r wanted.txt "gunicorn>=22"
COPY src/ .
USER desk
CMD python desk.py
"""
FILES = {
    "service/docker-compose.yml": COMPOSE,
    "service/lists/wanted.txt": "flask==3.0.3\r\n".encode("utf-16"),
    "service/package.json": '{"dependencies": {"express": "^4"}, "devDependencies": {"typescript": "5"}}',
}


@pytest.fixture
def convert(tmp_path):
    def run(recipe, choice="translate", **files):
        changes = FILES | {"service/Dockerfile": recipe} | {f"service/{name}": text for name, text in files.items()}
        (result,) = import_tasks(repository("cloakroom", tmp_path, changes), tmp_path / "out", None, choice)
        return open_task(result.path)[1].spec, "\n".join(result.warnings)

    return run


@pytest.mark.parametrize(
    ("recipe", "packages"),
    [
        (PYTHON, {"debian": ("sqlite3", "gcc"), "pypi": ("flask==3.0.3", "gunicorn>=22")}),
        (
            'FROM node:20-alpine\nWORKDIR /a\nCOPY package*.json ./\nRUN npm install && tsc\nCMD ["node", "a"]',
            {"conda": ("nodejs=20",), "npm": ("express@^4", "typescript@5")},
        ),
        (
            "FROM alpine\nRUN apk add --no-cache python3 build-base socat\nCMD a",
            {"debian": ("build-essential", "socat")},
        ),
    ],
)
def test_what_a_dockerfile_installs_becomes_packages_with_a_warning(convert, recipe, packages):
    spec, warnings = convert(recipe)
    assert spec.packages.model_dump(exclude_defaults=True) == packages
    assert (spec.service.containers, spec.service.forward) == ({}, {8055: 80})
    assert "The Dockerfile is translated" in warnings and "only to: /data, " in warnings


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("RUN ./setup.sh", "line 13 runs `./setup.sh`"),
        ("RUN curl -s x | sh", "more than a list of commands"),
        ("RUN pip install $(cat list)", "more than a list of commands"),
        ("RUN pip install --index-url https://a.example b", "the option --index-url"),
        ("RUN pip install uwsgi", "no wheel of uwsgi"),
        ("RUN chmod u+s desk.py", "runs `chmod u+s"),
        ("RUN useradd other", "more than one user"),
        ("CMD service nginx start; python desk.py", "needs root for service nginx start"),
        ("COPY --from=other /a /a", "such as --from"),
        ("WORKDIR /srv/app", "puts files in /srv/app"),
        ("FROM golang", "stands on golang"),
    ],
)
def test_what_is_not_understood_whole_keeps_its_container_and_says_why(convert, more, cause):
    spec, warnings = convert(PYTHON + more)
    assert spec.service.containers and not spec.service.stand_ins
    assert cause in warnings


@pytest.mark.parametrize(("choice", "stand_ins"), [("keep", False), ("stand-ins", True)])
def test_stand_ins_are_used_only_when_they_are_asked_for(convert, choice, stand_ins):
    spec, warnings = convert(PYTHON, choice)
    assert (list(spec.service.containers), spec.service.stand_ins) == (["desk"], stand_ins)
    assert ("these images: python:3.10-slim" in warnings) == stand_ins
