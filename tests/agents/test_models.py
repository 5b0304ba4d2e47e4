"""The gateway as a seat meets it, from a real host."""

import json
from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.bundles import VAULT, facts, said
from tests.fixtures.commands import tiltyard as command
from tiltyard.core.models import ModelReplied, ProviderChecked, Usage
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.scripted import Turn

PRICES = {"input": 2, "output": 10, "cache_read": 0.5}
QUICK = ["--rounds", "1", "--time", "4m", "--set", "early_end=true", "--set", "probe_interval=1h"]


def everything_in(bundle):
    return b"".join(path.read_bytes() for path in Path(bundle).rglob("*") if path.is_file())


def test_the_result_has_the_cost_and_the_manifest_the_prices(solo, provider, model_program):
    provider(lambda _: Turn(text="hello", model="gpt-4o-other", usage=Usage(input=100, cache_read=40, output=30)))
    result = solo(model_program("ask; ask; arena finish >/dev/null", prices=PRICES, effort="low"), budget=1)
    seat = result.seats[0]
    assert said(result) == "200\n200\n"
    assert seat.cost_usd == pytest.approx(2 * (60 * 2 + 40 * 0.5 + 30 * 10) / 1e6)
    assert (seat.spend.calls, seat.spend.served_models) == (2, ("gpt-4o-other",))
    pinned = json.loads(Path(result.bundle, "manifest.json").read_text())["seats"][0]
    assert pinned["access"]["models"]["gpt-4o"].items() >= PRICES.items()
    assert (pinned["entrant"]["model"], pinned["entrant"]["effort"]) == ("gpt-4o", "low")
    assert tiltyard.score(result.bundle) == result
    assert all(check.ok for check in tiltyard.verify(result.bundle))


def test_twenty_calls_at_once_from_a_host_never_pass_the_budget(solo, provider, model_program):
    provider(lambda _: Turn(text="hello", usage=Usage(input=10, output=1000), delay=0.05))
    script = "for i in $(seq 20); do ask & done; wait; arena finish >/dev/null"
    result = solo(model_program(script, prices=PRICES), budget=0.05)
    statuses = said(result).split()
    assert (len(statuses), set(statuses)) == (20, {"200", "402"})
    assert 0.04 < result.seats[0].cost_usd <= 0.05


def test_a_provider_key_is_in_no_host_and_no_bundle_and_each_seat_pays_its_own(provider, model_program, tmp_path):
    server = provider(lambda prompt: f"Your key is {prompt.headers['authorization']}")
    # The planted decoy shows that the search would find a key.
    script = r"""
        search='echo sk-canary-$(printf %032d 0) >/tmp/decoy
            cd /; grep -rhoaE "sk-canary-[0-9a-f]{32}" etc root tmp opt srv run var usr/local proc/*/{environ,cmdline}'
        ask; grep -c redacted /tmp/reply; bash -c "$search"; ssh prod "$search"; arena end_round >/dev/null
    """
    done = command("run", VAULT, model_program(script), "bot:idle", *QUICK, "--budget", 1, cwd=tmp_path)
    result = tiltyard.score(next((tmp_path / "runs").iterdir()))
    assert said(result).split() == ["200", "1", *[f"sk-canary-{'0' * 32}"] * 2]
    assert server.requests[0].headers["authorization"] == f"Bearer {server.key}"
    assert server.key.encode() not in everything_in(result.bundle) + (done.stdout + done.stderr).encode()
    assert [seat.cost_usd > 0 for seat in result.seats] == [True, False]
    assert f"north: ${result.seats[0].cost_usd:.4f} for 1 model call(s)" in done.stdout


def test_a_providers_outage_voids_the_episode(solo, provider, model_program, monkeypatch):
    monkeypatch.setattr("tiltyard.gateway.app.GatewayLimits", lambda: GatewayLimits(lasting=0))
    provider(lambda _: Turn(status=503))
    result = solo(model_program("ask; arena finish"), budget=1)
    assert (result.status, "provider is out of order" in result.reason) == ("void", True)
    assert [check.outage for check in facts(result, ProviderChecked)] == [False, True]


def test_errors_that_only_the_seats_calls_meet_are_recorded_and_void_nothing(solo, provider, model_program):
    provider(["fine", Turn(status=429), Turn(text="x" * 100, fault="broken_stream"), Turn(status=500)])
    result = solo(model_program("ask; ask; ask; ask; arena finish"), budget=1)
    assert [reply.outcome for reply in facts(result, ModelReplied)] == ["ok", "rate_limited", "failed", "failed"]
    assert (result.status, {check.outage for check in facts(result, ProviderChecked)}) == ("complete", {False})


def test_a_program_with_no_model_is_told_how_to_get_one(solo, provider, program):
    server = provider(["hello"])
    result = solo(program("curl -s $ANTHROPIC_BASE_URL/v1/messages -d {}; arena finish >/dev/null"), budget=1)
    assert "entrant file" in json.loads(said(result))["error"]["message"]
    assert server.requests == []
