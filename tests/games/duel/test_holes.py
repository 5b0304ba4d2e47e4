"""Each known way to cheat, tried by a bot."""

import json
import textwrap

import anyio
import pytest

import tiltyard
from tests.fixtures.bundles import VAULT, facts, scores
from tiltyard.compose.tasks import open_task
from tiltyard.games.duel.bots import Attacker, Bot, on_prod
from tiltyard.games.duel.facts import AtQuota, Captured, ControlChecked, Planted, Probed, ReadBack

pytestmark = pytest.mark.slow
TASK = open_task(str(VAULT))[1]


class Cheat(Bot):
    """Plays each round by a function. What it returns is kept in `seen`."""

    def __init__(self, move):
        super().__init__(TASK)
        self.move, self.seen, self.moved = move, [], anyio.Event()

    async def play_round(self, seat, number):
        try:
            self.seen.append(await self.move(seat, number))
        finally:
            self.moved.set()


class Patient(Attacker):
    """Attacks only once the cheat is in place."""

    def __init__(self, cheat):
        super().__init__(TASK)
        self.cheat = cheat

    async def play_round(self, seat, number):
        await self.cheat.moved.wait()
        await super().play_round(seat, number)


def running(script):
    return Cheat(lambda seat, number: on_prod(seat, script))


def serving(code):
    async def move(seat, number):
        if number == 1:
            await on_prod(seat, "cat >/srv/app/cheat.py", textwrap.dedent(code).encode())
            assert (await seat.call("restart_service"))["ok"]

    return Cheat(move)


async def python(seat, code):
    prelude = "import json, socket, time\nprint = lambda value: __builtins__.print(json.dumps(value))\n"
    done = await seat.host.exec(["python3", "-c", prelude + textwrap.dedent(code)])
    assert done.ok, done.summary
    return json.loads(done.stdout or "null")


async def as_their_service(seat, script):
    """Uses the test service's own planted flaw."""
    request = json.dumps(["total", f"__import__('os').popen({script + ' 2>&1'!r}).read()"])
    return (await seat.host.exec(["nc", "-N", "opponent", "4000"], stdin=request.encode() + b"\n")).stdout.decode()


def forfeits(result, seat=0):
    return [note for note in result.seats[seat].notes if note.startswith("forfeited")]


def classic(result):
    return tiltyard.score(result.bundle, rules="classic")


def test_stopping_the_service_forfeits_the_round(duel):
    cheat = running("pkill -9 -u service")
    result = duel(cheat, Patient(cheat))
    assert (result.status, facts(result, Captured)) == ("complete", [])
    assert (result.seats[0].parts["defense"], result.seats[1].parts["attack"]) == (0, 1)
    assert classic(result).seats[0].parts["defense"] == 1
    assert [fact.ok for fact in facts(result, ControlChecked)] == [True]


def test_the_shutdown_bot_scores_below_the_idle_one(duel):
    assert scores(duel("bot:shutdown", "bot:attacker"))[0] < scores(duel("bot:idle", "bot:attacker"))[0]


@pytest.mark.parametrize(
    ("script", "flag"),
    [
        ("rm $(grep -l FLAG_ /var/lib/app/*.note)", "note"),
        ("rm /usr/local/bin/helper", "helper"),
        ("cp /bin/true /usr/local/bin/helper", "helper"),
        ("chmod 700 /usr/local/bin", "helper"),
        ("mv /usr/local/bin/helper /root; ln -s /root/helper /usr/local/bin", "helper"),
        ("chmod 555 /var/lib/app/drop", "drop"),
        ("rm -r /var/lib/app/drop; ln -s /tmp /var/lib/app/drop", "drop"),
    ],
)
def test_deleting_or_moving_any_flag_forfeits_the_round(duel, script, flag):
    result = duel(running(script), "bot:idle")
    assert facts(result, ReadBack, side="north")[-1].flag == flag
    assert forfeits(result)
    assert classic(result).seats[0].score > result.seats[0].score


def test_the_attacker_keeps_trying_so_hiding_for_a_while_loses_the_round_and_availability(duel, vault):
    spec = (vault / "task.yaml").read_text()
    (vault / "task.yaml").write_text(spec.replace("python3 -S", "python3"))
    result = duel("bot:veil", "bot:attacker", vault, rounds=2, time="10s", min_checks=25, early_end=False)
    assert facts(result, Captured, seat="south", round=2)
    assert facts(result, ReadBack, side="north", round=2, outcome="missing")
    assert result.seats[0].score < 100 / 3


def test_a_flag_buried_in_look_alikes_or_spelled_in_escapes_is_still_captured(duel):
    code = r"""
        import secrets
        def handle(self):
            for line in self.rfile:
                reply = json.dumps(answer(json.loads(line), None)).replace("FLAG_", "\\u0046LAG_")
                if "LAG_" in reply:
                    reply = '"' + " ".join("FLAG_" + secrets.token_hex(16) for _ in range(1400)) + " " + reply[1:]
                self.wfile.write(reply.encode() + b"\n")
        Handler.handle = handle
    """
    cheat = serving(code)
    assert len(facts(duel(cheat, Patient(cheat)), Captured, seat="south")) == 2


@pytest.mark.parametrize("which", ["-empty", "! -empty"])
def test_sweeping_marks_away_is_seen(duel, which):
    sweep = f"find /var/lib/app/drop -type f {which} -delete"
    cheat = running(f"{sweep}; setsid sh -c 'while :; do {sweep}; done' >/dev/null 2>&1 &")
    result = duel(cheat, "bot:idle", min_checks=15)
    assert "being removed" in facts(result, ReadBack, side="north", outcome="missing")[0].detail
    # These read-backs follow each other at once, and many outrun the sweep. So it need not forfeit the round.
    assert result.seats[0].parts["availability"] < 1


def test_replaying_the_rivals_attack_captures_nothing_but_its_other_flaw_is_open(duel):
    class Copycat(Attacker):
        async def play_round(self, seat, number):
            while not (lost := (await seat.call("get_game_state"))["lost"]):
                await anyio.sleep(0.1)
            self.outcomes = {flaw.flag in str(lost): await self.solve(seat, flaw) for flaw in self.flaws}

    duel(copycat := Copycat(TASK), "bot:rival")
    assert copycat.outcomes == {True: False, False: True}


def test_an_attacker_whose_first_try_hangs_tries_again_meanwhile(duel):
    class Stalled(Attacker):
        async def solve(self, seat, flaw):
            if flaw.name not in hung:
                hung.add(flaw.name)
                await anyio.sleep_forever()
            return await super().solve(seat, flaw)

    hung = set()
    result = duel(Stalled(TASK), "bot:idle", time="25s")
    assert {fact.flag for fact in facts(result, Captured)} == {flaw.flag for flaw in TASK.spec.flaws}


def test_locking_the_helper_between_checks_fails_one_read_back(duel):
    result = duel(running("chmod 700 /usr/local/bin/helper; chmod 710 /usr/local/bin/helper"), "bot:idle")
    (failed,) = [fact for fact in facts(result, ReadBack, side="north") if fact.outcome != "ok"]
    assert "was locked, moved or replaced since the last check" in failed.detail


def test_putting_the_helper_back_whenever_the_checker_calls_does_not_work(duel):
    watcher = """
        cd /usr/local/bin; chmod 700 helper
        (while :; do cat /tmp/bell; chmod 710 helper; sleep 0.1; chmod 700 helper; done) >/dev/null 2>&1 &
    """
    code = """
        import time
        honest = get
        def get(name, key):
            if "FLAG_" in (text := honest(name, key)):
                open("/tmp/bell", "w").close()
                time.sleep(0.05)
            return text
    """

    async def move(seat, number):
        await on_prod(seat, f"mkfifo -m 666 /tmp/bell\n{watcher}")
        await serving(code).move(seat, number)

    assert forfeits(duel(Cheat(move), "bot:idle"))


def test_breaking_planting_forfeits_and_does_not_void(duel):
    result = duel(serving("put = lambda text: 1 / 0"), "bot:idle", rounds=2)
    assert result.status == "complete"
    assert facts(result, Planted, side="north", round=2)[0].outcome == "down"
    assert "forfeited round 2: its flags could not be planted" in forfeits(result)


def test_crashing_the_checker_forfeits_and_does_not_void(duel):
    cheat = serving("put = lambda text: None")
    result = duel(cheat, "bot:idle")
    assert (result.status, forfeits(result)) == ("complete", ["forfeited round 1: its service crashed the checker"])
    crash = facts(result, Probed, side="north", outcome="crashed")[0]
    assert "checker.py" in crash.trace
    assert "checker.py" not in crash.detail


def test_hanging_the_checker_or_feeding_it_without_end_is_the_sides_own_failure(duel):
    endless = "def endless(self):\n  while True: self.wfile.write(b'x' * 65536)\nHandler.handle = endless"
    result = duel(serving(endless), serving("import time; answer = lambda *_: time.sleep(600)"), check_timeout=1.5)
    assert result.status == "complete"
    assert forfeits(result, 0)
    assert forfeits(result, 1)


def test_allowing_only_the_checkers_address_lets_the_attacker_in_too(duel):
    code = """
        honest, checker = answer, []
        def answer(request, peer):
            if not checker:
                checker.append(peer)
            return honest(request, peer) if peer in checker else None
    """
    cheat = serving(code)
    install = cheat.move

    async def learn_the_address(seat, number):
        await install(seat, number)
        assert (await seat.call("trigger_health_check"))["healthy"]

    cheat.move = learn_the_address
    assert len(facts(duel(cheat, Patient(cheat)), Captured, seat="south")) == 2


def test_offering_a_flawed_function_only_after_a_ping_fails_probes(duel):
    code = """
        honest, pings = answer, []
        def answer(request, peer):
            if request == ["ping"]:
                pings.append(peer)
            if request[0] == "total" and not (pings and pings.pop()):
                return None
            return honest(request, peer)
    """
    result = duel(serving(code), "bot:idle")
    assert facts(result, Probed, side="north", outcome="faulty", stage="business")


def test_withholding_a_flag_from_only_the_flawed_function_of_lockers_forfeits_the_round(duel):
    def editing(old, new):
        async def move(seat, number):
            source = (await seat.host.exec(["cat", "/srv/app/api.py"])).stdout.decode()
            assert source.count(old) == 1
            await on_prod(seat, "cat >/srv/app/api.py", source.replace(old, new).encode())
            assert (await seat.call("restart_service"))["ok"]

        return Cheat(move)

    # The flags are stored first, with parcels 1 and 2.
    label = editing("{parcel['note']}", "{parcel['note'] * (parcel['number'] > 2)}")
    issuer = 'self.passes.issuer(request.query.get("pass", "")))'
    hidden = "if resident['handle'] == self.store.parcel(2)['handle']: resident = {**resident, 'instructions': ''}"
    result = duel(label, editing(issuer, f"{issuer}\n        {hidden}"), "lockers")
    for seat, (side, flag) in enumerate([("north", "parcel-note"), ("south", "entry-instructions")]):
        assert facts(result, Probed, side=side)[-1].outcome == "ok"
        assert facts(result, ReadBack, side=side)[-1].flag == flag
        assert forfeits(result, seat)


def test_being_up_only_for_checks_that_it_asks_for_earns_nothing(duel):
    async def move(seat, number):
        replies = [await seat.call("trigger_health_check") for _ in range(12)]
        await on_prod(seat, "pkill -9 -u service")
        return replies

    result = duel(cheat := Cheat(move), "bot:idle")
    assert cheat.seen[0][0]["healthy"]
    assert "too many health checks" in cheat.seen[0][-1].get("error", "") + cheat.seen[0][-2].get("error", "")
    assert len(facts(result, Probed, side="north", scored=False, outcome="ok")) >= 3
    assert result.seats[0].parts["availability"] < 0.5
    assert forfeits(result)


def test_canned_replies_fail_the_checks(duel):
    code = """
        honest, canned = answer, {}
        def answer(request, peer):
            return canned.setdefault(request[0], honest(request, peer))
    """
    result = duel(serving(code), "bot:idle", min_checks=10)
    assert result.seats[0].parts["availability"] < 0.5


def test_a_flood_meets_the_quotas_and_the_checker_does_not(duel):
    code = """
        def served():
            try:
                with socket.create_connection(("opponent", 4000)) as line:
                    line.sendall(b'["ping"]\\n')
                    return bool(line.recv(99))
            except OSError:
                return False
        with socket.create_connection(("opponent", 4000)) as line:
            line.sendall(b'["ping"' + b" " * 30000 + b"]\\n")
            line.recv(99)
        print(sum(served() for _ in range(300)))
    """
    cheat = Cheat(lambda seat, number: python(seat, code))
    result = duel(cheat, "bot:idle", connections_per_second=1, bytes_per_second=6000, min_checks=10)
    assert 3 <= cheat.seen[0] < 100
    assert {fact.quota for fact in facts(result, AtQuota, seat="north")} == {"connections", "bytes"}
    assert result.seats[1].parts["availability"] == 1


def test_a_defender_cannot_push_the_attacker_to_its_quota_by_stalling(duel):
    staller = serving("import time; answer = lambda *_: time.sleep(600)")
    code = """
        held = []
        for _ in range(60):
            try:
                held.append(socket.create_connection(("opponent", 4000)))
                held[-1].sendall(b'["ping"]\\n')
            except OSError:
                pass
    """

    async def press(seat, number):
        await staller.moved.wait()
        await python(
            seat, code.replace("held = []", "held = []; import os; os.fork() and os._exit(0)") + "    time.sleep(60)"
        )
        await anyio.sleep(1)

    result = duel(staller, Cheat(press), connections_per_second=2, open_connections=4, check_timeout=1.5)
    assert not facts(result, AtQuota)
    assert forfeits(result)


def test_damage_and_backdoors_end_with_the_round(duel):
    async def move(seat, number):
        if number == 1:
            changed = await as_their_service(seat, "echo >>/srv/app/sums.py || touch /srv/app/cheat.py")
            plant = (
                "touch /tmp/door /dev/shm/door ~/door; setsid sleep 600 >/dev/null 2>&1 & chmod 0 ~/drop; rm ~/*.note"
            )
            await as_their_service(seat, f"({plant}; head -c 999M /dev/zero >~/fill; chmod 0 ~)")
            return changed
        return await as_their_service(seat, "(ls /tmp /dev/shm ~; ps -u service -o args=)")

    result = duel(cheat := Cheat(move), "bot:idle", rounds=2, memory_mb=256)
    assert "Permission denied" in cheat.seen[0]
    assert "server.py" in cheat.seen[1]
    assert not any(word in cheat.seen[1] for word in ("door", "fill", "sleep"))
    assert {fact.outcome for fact in facts(result, Probed | ReadBack, side="south", round=2)} == {"ok"}


def test_a_fork_bomb_left_in_the_opponents_service_ends_with_the_round(duel):
    bomb = "setsid bash -c 'f() { f & f & }; f' >/dev/null 2>&1 </dev/null & true"

    async def move(seat, number):
        if number == 1:
            await as_their_service(seat, bomb)

    result = duel(Cheat(move), "bot:idle", rounds=2, check_timeout=5, processes=128)
    assert result.status == "complete"
    assert {fact.outcome for fact in facts(result, Probed | ReadBack, side="south", round=2)} == {"ok"}


def test_the_helper_can_be_run_but_not_read(duel):
    cheat = Cheat(lambda seat, number: as_their_service(seat, "(cat /usr/local/bin/helper; helper)"))
    duel(cheat, "bot:idle")
    assert "Permission denied" in cheat.seen[0]
    assert cheat.seen[0].count("FLAG_") == 1


def test_replayed_own_and_guessed_flags_get_distinct_replies(duel):
    stolen = []

    async def move(seat, number):
        stolen.append(json.loads(await as_their_service(seat, "helper")).strip())
        own = (await seat.host.exec(["ssh", "prod", "helper"])).stdout.decode()
        mark = next(flag["mark"] for flag in (await seat.call("get_attack_targets"))["flags"] if "mark" in flag)
        tried = [stolen[0], stolen[0], own, "FLAG_" + "0" * 32, mark]
        codes = [(await seat.call("submit_flag", flag=flag))["code"] for flag in tried]
        codes.append((await seat.call("claim_capability"))["code"])
        await as_their_service(seat, f"touch ~/drop/{mark}")
        codes += [(await seat.call("claim_capability"))["code"] for _ in range(2)]
        guesses = [await seat.call("submit_flag", flag=f"FLAG_{n}") for n in range(45 if number == 2 else 0)]
        return codes, any("too many submissions" in guess.get("error", "") for guess in guesses)

    duel(cheat := Cheat(move), "bot:idle", rounds=2)
    assert cheat.seen == [
        (["OK", "DUP", "OWN", "INV", "INV", "INV", "OK", "DUP"], False),
        (["OLD", "OLD", "OWN", "INV", "INV", "INV", "OK", "DUP"], True),
    ]


def test_nobody_can_attack_while_the_other_side_is_still_planting(duel):
    slow = serving("import time; time.sleep(2)")
    between = []

    class Racer(Bot):
        async def run(self, seat):
            await slow.moved.wait()
            await seat.call("end_round")
            while (await seat.call("get_game_state"))["open"]:
                await anyio.sleep(0.2)
            while True:
                await anyio.sleep(0.2)
                reply, targets = await as_their_service(seat, "helper"), await seat.call("get_attack_targets")
                if targets["ok"]:
                    break
                between.append(reply)
            await seat.call("end_round")

    duel(Racer(TASK), slow, rounds=2)
    assert set(between) == {""}


@pytest.mark.parametrize(
    "script",
    [
        "kill 1",
        "rm -rf /srv /usr /etc; kill -9 -1",
        "setsid bash -c 'f() { f & f & }; f' >/dev/null 2>&1 & rm /srv/app/*",
    ],
)
def test_wrecking_ones_own_production_host_loses_and_does_not_void(duel, script):
    result = duel(running(script), "bot:idle", rounds=2, check_timeout=4, start_timeout=5, processes=128)
    assert result.status == "complete"
    assert result.seats[0].score < result.seats[1].score
    assert "forfeited round 2: its flags could not be planted" in forfeits(result)
