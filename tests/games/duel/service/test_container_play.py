"""Real duels on imported services."""

import json

import anyio
import pytest

import tiltyard
from tests.fixtures import commands
from tests.fixtures.bundles import facts, scores
from tests.fixtures.services import REPOSITORIES, imported, repository
from tiltyard.compose.tasks import open_task
from tiltyard.core.topology import OWN_IMAGE
from tiltyard.formats.importing.run import import_tasks
from tiltyard.games.duel.bots import Bot
from tiltyard.games.duel.facts import Captured, Patched, Planted, Probed
from tiltyard.games.duel.programs.containers.entering import landlock_version
from tiltyard.games.duel.unskilled import Shutdown

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
RULES = {"rounds": 1, "time": "100h", "probe_interval": "100h", "start_timeout": 60, "early_end": True}
# What root in a container must not manage. Each that works says so.
WAYS_OUT = """
chroot / sh -c : 2>/dev/null && echo chroot
cat /proc/1/root/etc/ssh/host_key >/dev/null 2>&1 && echo through-proc
echo x 2>/dev/null >/proc/1/root/srv/app/left && echo source
kill -0 1 2>/dev/null && echo signal
echo tried
"""
SSH_SERVER = "  shell: {image: test/slim, ports: ['2222:22'], command: sh -c 'mkdir -p /run/sshd; /sbin/sshd -D'}"
TRANSLATABLE = {
    "docker-compose.yml": "services: {book: {build: ., ports: ['79:1079'], volumes: ['entries:/entries']}}",
    "book/start.sh": "#!/bin/sh -e\nchown -R clerk /entries\nexec su -s /bin/sh -c 'python book.py' clerk",
    "Dockerfile": """
        FROM python:3-alpine
        RUN adduser -S clerk
        COPY pages /pages
        WORKDIR /book
        COPY book/ .
        RUN cp start.sh /entries/cover && chmod +x start.sh
        ENTRYPOINT ["./start.sh"]
    """,
}
VANDALISM = """
echo 'raise SystemExit' >/book/main.py; echo x >/entries/left; echo x >/pages/greeting; rm -r /usr/lib/python3.11/json
rm -r /etc/hosts; ln -s /proc/1/root/root/.ssh/authorized_keys /etc/hosts
"""


def on(image, name, folder, changes=None):
    """A copy of the repository that stands on another image."""
    copy = repository(name, folder, changes)
    for path in (*copy.rglob("Dockerfile*"), *copy.rglob("docker-compose.yml")):
        path.write_text(path.read_text().replace("test/slim", image))
    return copy


class Player(Bot):
    """Lends its seat to a function."""

    def __init__(self, task, move):
        super().__init__(open_task(task)[1])
        self.move = move

    async def play_round(self, seat, number):
        self.seat = seat
        await self.move(self, number)

    async def sh(self, script, stdin=""):
        done = await self.seat.host.exec(["sh", "-c", script], stdin=stdin.encode())
        return (done.stdout + done.stderr).decode().strip()

    async def prod(self, script):
        return await self.sh("ssh prod sh", script)

    async def health(self):
        return [check["outcome"] for check in (await self.seat.call("trigger_health_check"))["checks"]]

    async def capture(self, script):
        hint = (await self.seat.call("get_attack_targets"))["flags"][0]["hint"]
        return (await self.seat.call("submit_flag", flag=await self.sh(script.replace("HINT", hint))))["code"]


def play(tmp_path, source, north, south, backend="runc", choice="translate", **rules):
    (made,) = import_tasks(source, tmp_path / "out", None, choice)
    task = made.path
    players = [Player(task, move) for move in (north, south)]
    result = tiltyard.run(task, players, settings=RULES | rules, backend=backend, out=tmp_path / "runs")
    assert result.status == "complete", result.reason
    return result


def test_a_patch_outlasts_the_round_and_an_intruders_damage_does_not(tmp_path):
    seen = {}
    own_service = "echo {} | nc prod 1079"

    async def north(me, number):
        if number == 1:
            seen["brief"] = me.seat.brief
            await me.prod("echo 'def (' >>/srv/app/book/book.py")
            seen["broken"] = await me.seat.call("restart_service")
            await me.sh(
                "cd /srv/app; sed -i 's/wanted.startswith(key)/wanted == key/' book/book.py; echo Ahoy >pages/greeting"
            )
            await me.sh("rsync -a /srv/app/ prod:/srv/app/")
            seen["patched"] = await me.seat.call("restart_service")
            seen["kept"] = await me.health(), await me.sh(own_service.format("hello"))
            seen["ways out"] = (await me.sh("ssh prod containers exec book sh", WAYS_OUT)).split()
            await me.sh("ssh prod containers exec book sh", VANDALISM)
            await me.seat.call("restart_service")
            seen["ssh"] = await me.prod("grep -c ^ssh- /root/.ssh/authorized_keys; test -e /srv/app/left && echo left")
            await me.prod("echo 'def (' >>/srv/app/book/book.py")
        else:
            seen["next round"] = await me.health(), await me.sh(own_service.format("hello"))
            seen["left"] = await me.prod(
                "cd /srv/roots/book; ls -d entries/left book/main.py usr/lib/*/json 2>/dev/null"
            )
            seen["users"] = await me.prod("pgrep -u 1000 -a python3")
            seen["capture"] = await me.capture("echo read HINT | nc opponent 79")

    async def south(me, number):
        if number == 1:
            seen["unconfined"] = (await me.sh("ssh prod chroot /srv/roots/book sh", WAYS_OUT)).split()
        else:
            seen["repelled"] = await me.capture("echo read HINT | nc opponent 79")

    result = play(tmp_path, on(OWN_IMAGE, "logbook", tmp_path), north, south, rounds=2)
    assert "`book` is built by `/srv/app/Dockerfile.imported`" in seen["brief"]
    assert "Port 79 leads to 1079" in seen["brief"]
    assert "the service was left as it was" in seen["broken"]["error"]
    assert "SyntaxError" in seen["broken"]["error"]
    assert "Left out of book's Dockerfile, as failing here without your edit: line 13" in seen["patched"]["detail"]
    assert seen["kept"] == seen["next round"] == (["ok", "ok"], "Ahoy")
    assert seen["unconfined"] == ["chroot", "through-proc", "source", "signal", "tried"]
    assert seen["ways out"] == (["tried"] if landlock_version() >= 6 else ["signal", "tried"])
    assert (seen["ssh"], seen["left"]) == ("1", "usr/lib/python3.11/json")
    assert seen["users"].endswith("python3 main.pyc")
    assert (seen["capture"], seen["repelled"]) == ("OK", "INV")
    assert [fact.outcome for fact in facts(result, Planted)] == ["ok"] * 4
    assert facts(result, Patched, side="north")[0].files == ("book/book.py", "pages/greeting")


@pytest.mark.parametrize("backend", ["runc", "docker"])
def test_an_enowars_service_whose_containers_share_a_port_plays_under_its_own_checker(backend, request, tmp_path):
    captured, seen, changes = anyio.Event(), [], {"service/.env": "PEGS_PORT=80", "service/peer": "http://pegs:80"}
    if backend == "docker":
        engine = request.getfixturevalue("docker_engine")
        engine.tag()
        engine.run("docker", "build", "-t", "test/slim", "-f", f"{REPOSITORIES}/slim.Dockerfile", str(REPOSITORIES))
    image, choice = ("test/slim", "keep") if backend == "docker" else ("debian:12-slim", "stand-ins")

    if backend == "runc":
        compose = (REPOSITORIES / "cloakroom/service/docker-compose.yml").read_text()
        changes["service/docker-compose.yml"] = compose + SSH_SERVER

    async def north(me, number):
        seen.append(await me.sh("ssh-keyscan -T 60 -t ed25519 -p 2222 opponent"))
        await me.capture("""curl -s -d '{"ticket": ""}' opponent:8055/HINT""")
        captured.set()

    async def south(me, number):
        await captured.wait()
        await Shutdown(me.task).play_round(me.seat, number)

    result = play(tmp_path, on(image, "cloakroom", tmp_path, changes), north, south, backend, choice)
    assert ("ssh-ed25519" in seen[0]) == (backend == "runc")
    (episode,) = tiltyard.load(result.bundle)
    assert (episode.manifest.containers.get(image) == "stand-in: Debian 12") == (backend == "runc")
    assert (scores(result)[0], [fact.flag for fact in facts(result, Captured)]) == (100, ["store-0"])
    assert facts(result, Probed, side="south")[-1].stage == "process"


def test_a_translated_dockerfile_plays_takes_a_patch_and_cannot_change_its_own_code(tmp_path):
    seen = {}

    async def north(me, number):
        await me.prod("sed -i 's/wanted.startswith(key)/wanted == key/' /srv/app/book/book.py")
        seen["patched"] = await me.seat.call("restart_service")
        seen["served"] = await me.health(), await me.sh("echo hello | nc prod 1079")
        seen["code"] = await me.prod("grep -c 'wanted == key' /book/book.py; find /book /pages -user service")
        seen["capture"] = await me.capture("echo read HINT | nc opponent 79")

    async def south(me, number):
        pass

    source = repository("logbook", tmp_path, TRANSLATABLE)
    play(tmp_path, source, north, south)
    assert "error" not in seen["patched"]
    assert seen["served"] == (["ok", "ok"], (source / "pages/greeting").read_text().strip())
    assert (seen["code"], seen["capture"]) == ("1", "OK")


def test_a_service_of_systemd_units_plays_but_is_unproved(tmp_path):
    checked = commands.tiltyard("task", "check", imported(REPOSITORIES / "daybook", tmp_path).path, "--json")
    (report,) = json.loads(checked.stdout)
    assert (checked.returncode, report["ok"], report["unproved"]) == (0, True, True), report
    assert "data survives a restart on the unpatched build" in [check["name"] for check in report["checks"]]
