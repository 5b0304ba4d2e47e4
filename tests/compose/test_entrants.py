import codecs
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from tests.fixtures.bundles import VAULT
from tests.fixtures.commands import tiltyard as command
from tiltyard import BadInput, NotReady
from tiltyard.compose.entrant_files import parse_word
from tiltyard.compose.entrants import MODEL_HARNESSES, admit, resolve
from tiltyard.compose.tasks import open_task
from tiltyard.core.agent import EFFORTS
from tiltyard.core.values import sha256

GOLDEN = Path(__file__).parent / "golden/entrant-1.yaml"
DUEL = open_task(str(VAULT))


def local(api):
    return f"model: x\nprovider: {{api: {api}, base_url: 'http://localhost:1'}}\nprices: {{input: 0, output: 0}}"


models = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9./:@_-]{0,30}", fullmatch=True)


@given(st.sampled_from([*MODEL_HARNESSES, "soc"]), models, st.sampled_from(EFFORTS))
def test_a_word_gives_back_its_harness_model_and_effort(harness, model, effort):
    spec = parse_word(f"{harness}:{model}@{effort}").spec
    assert (spec.harness, spec.model, spec.effort) == (harness, model, effort)


@given(models, st.from_regex(r"[a-z0-9]{0,9}", fullmatch=True).filter(lambda word: word not in EFFORTS))
def test_any_other_trailing_word_is_part_of_the_model(model, word):
    spec = parse_word(f"basic:{model}@{word}").spec
    assert (spec.model, spec.effort) == (f"{model}@{word}", None)


pieces = st.sampled_from(["codex", "cmd", "bot", ":", "@", "high", "gpt-4o", ".yaml", "~", "/", " ", "\0", "\udc80"])


@given(st.lists(pieces | st.text(max_size=3), max_size=6).map("".join).filter(lambda word: word[:4] != "cmd:"))
def test_any_word_is_an_entrant_or_a_message(word):
    try:
        assert resolve(word, *DUEL).entrant.name == word
    except BadInput as error:
        assert str(error)


def test_the_golden_file_of_version_1_still_means_the_same(monkeypatch):
    monkeypatch.setenv("ACME_KEY", "the-key")
    player = admit(str(GOLDEN), *DUEL, "north", 5)
    assert player.entrant.model_dump(exclude={"flags"}) == {
        "name": "Équipe 7, with every key",
        "harness": "opencode",
        "version": "1.19.5",
        "model": "acme/coder:70b",
        "effort": "medium",
        "options": {"tell_within": 120, "env": {"OPENCODE_DISABLE_PRUNE": "1"}},
        "brief": sha256(b"$brief\nYou are $role, with $$5.\n"),
    }
    access = player.upstream.access
    assert (player.entrant.flags[-1], player.software.npm) == ("--thinking", ("opencode-ai@1.19.5",))
    assert (access.api, access.base_url, player.upstream.key) == ("chat", "https://models.example/v1", "the-key")
    assert {name: prices.output for name, prices in access.models.items()} == {
        "acme/coder:70b": 1.5,
        "gpt-4o-mini": 0.6,
        "acme/small": 0,
    }
    assert "the-key" not in repr(player)


def test_a_file_saved_on_windows_is_the_same_entrant(tmp_path):
    shutil.copy(GOLDEN.with_name("brief.md"), tmp_path)
    (copy := tmp_path / "ENTRANT.YML").write_bytes(
        codecs.BOM_UTF16_LE + GOLDEN.read_text().replace("\n", "\r\n").encode("utf-16-le")
    )
    assert resolve(str(copy), *DUEL).entrant == resolve(str(GOLDEN), *DUEL).entrant


def test_version_flags_and_effort_each_make_another_entrant_and_none_needs_a_key(entrant_file):
    changes = [{}, {}, {"effort": "high"}, {"options": {"release": "0.1.0"}}, {"options": {"flags": ["--oss"]}}]
    files = [entrant_file(name="same", harness="codex", model="gpt-4o", **change) for change in changes]
    assert len({resolve(file, *DUEL).entrant for file in files}) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("harness: codx\nmodel: gpt-4o", ':1: unknown harness "codx". Did you mean "codex"?'),
        ("harness: codex\nmodle: gpt-4o", ':2: unknown key "modle". Did you mean "model"?'),
        ("model: gpt-4o", ':1: "harness" is missing'),
        ("name: x\nharness: codex", ":2: codex needs a model"),
        ("harness: codex\nversion: 2", ":2: this file is version 2"),
        ("harness: codex\nmodel: 4.10", ":2: model: expected text. Put the value in quotes"),
        ("harness: gemini-cli\nmodel: x\neffort: max", ':3: unknown gemini-cli effort "max"'),
        ("harness: codex\nmodel: x\noptions:\n  flag: [a]", ':4: unknown key "flag". Did you mean "flags"?'),
        ("harness: codex\nmodel: x\noptions:\n  release: latest", ':4: release: "latest" is not an exact release'),
        ("harness: codex\nmodel: x\ncommand: run", ":3: only `harness: cmd` takes a command"),
        ("harness: cmd", ':1: "command" is missing'),
        ("harness: cmd\ncommand: absent", ":2: no such file or folder"),
        ("harness: cmd\ncommand: x\neffort: low", ':3: "effort" is of no use without "model"'),
        ("harness: codex\nmodel: x\nbrief: absent.md", ":3: there is no file"),
        ("harness: codex\nmodel: gpt-4o", ':2: the model "gpt-4o" needs a key. Set OPENAI_API_KEY'),
        ("harness: codex\nmodel: claude-opus-5", ":2: this harness speaks only the responses API"),
        ("harness: codex\nmodel: x\nprovider:\n  base_url: localhost", ":4: provider.base_url must be an http"),
        ("harness: codex\nmodel: x\nprovider:\n  api: chat\n  key_env: UNSET_KEY", ':5: the model "x" needs a key'),
        ("harness: codex\nmodel: x\nprovider: {base_url: 'http://localhost:1'}", ":2: no price is known"),
        ("harness: absent_module:Agent", ":1: cannot load the agent"),
        ("harness: json:JSONDecoder", ":1: json:JSONDecoder is not an agent: it has no setup, run"),
        ("harness: json:JSONDecoder\noptions: {speed: 1}", ":2: json:JSONDecoder cannot be made with these options"),
        ("harness: bot\nmodel: idle", ":1: a bot needs no file"),
        (f"harness: basic\neffort: max\n{local('gemini')}", ':2: basic cannot send the effort "max" to x'),
        (f"harness: basic\neffort: minimal\n{local('messages')}", ':2: basic cannot send the effort "minimal"'),
        (f"harness: opencode\neffort: none\n{local('gemini')}", ':2: opencode cannot send the effort "none"'),
        (f"harness: basic\noptions: {{seed: 0}}\n{local('messages')}", ":2: the messages API has no seed"),
        (
            f"harness: basic\noptions: {{tool_choice: required}}\neffort: low\n{local('messages')}",
            ":2: x cannot be made",
        ),
        ("harness: basic\nmodel: x\noptions: {mode: text, tool_choice: required}", ":3: text mode offers no tools"),
        ("harness: basic\nmodel: x\noptions: {extra_body: {model: y}}", ':3: extra_body: basic writes "model" itself'),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_a_cure(tmp_path, text, message):
    (path := tmp_path / "entrant.yaml").write_text(text)
    with pytest.raises(BadInput, match=re.escape(f"{path}{message}")):
        admit(str(path), *DUEL, "north", 5)


@pytest.mark.parametrize(
    ("word", "budget", "message"),
    [
        ("codex:gpt-5.6-sol@high", None, "--budget"),
        ("codex:gpt-5.6-sol@hihg", 5, 'Did you mean "@high"?'),
        ("claude:claude-opus-5", 5, 'Did you mean "claude-code"?'),
        ("codex", 5, "codex needs a model"),
        ("codex:", 5, "name a model after the colon"),
        ("absent.yaml", 5, "no such entrant file"),
    ],
)
def test_a_bad_word_is_refused_with_a_cure(monkeypatch, word, budget, message):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    with pytest.raises(BadInput, match=re.escape(message)):
        admit(word, *DUEL, "north", budget)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["codex:gpt-5.6-sol@high", "--budget", "5"], "Set OPENAI_API_KEY"),
        (["bot:idle", "--brief", "west=brief.md"], 'unknown seat "west"'),
    ],
)
def test_bad_input_exits_with_2_before_anything_is_made(tmp_path, arguments, message):
    done = command("run", VAULT, "bot:idle", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert (message in done.stderr, "Traceback" in done.stderr) == (True, False)


@pytest.mark.parametrize(
    ("keys", "needed"),
    [
        ({"harness": "codex"}, True),
        ({"harness": "basic"}, True),
        ({"harness": "basic", "options": {"mode": "text"}}, False),
        ({"harness": "soc"}, True),
        ({"harness": "attacker", "options": {"interface": "shell", "basic": {"mode": "text"}}}, False),
        ({"harness": "cmd", "command": "/bin/true"}, False),
    ],
)
def test_a_player_says_whether_its_provider_must_pass_tools_on(entrant_file, keys, needed):
    assert resolve(entrant_file(model="gpt-4o", **keys), *open_task("hamlet")).needs_tools == needed


@pytest.mark.parametrize(
    ("options", "message"),
    [({"mode": "text"}, "this entrant has none"), ({"tool_choice": "required"}, "a triage ends"), (7, "expected keys")],
)
def test_a_defenders_model_is_refused_options_that_it_cannot_play_with(entrant_file, options, message):
    with pytest.raises(BadInput, match=message):
        resolve(entrant_file(harness="soc", model="gpt-4o", options={"basic": options}), *open_task("hamlet"))


def test_without_its_libraries_basic_gives_a_command_that_needs_no_checkout(monkeypatch):
    monkeypatch.setitem(sys.modules, "tiltyard.agents.basic.agent", None)
    with pytest.raises(NotReady) as raised:
        resolve("basic:gpt-4o", *DUEL)
    python, _, _, _, *libraries = shlex.split(str(raised.value).partition("Run: ")[2])
    names = {Requirement(library).name for library in libraries}
    assert (python, "pydantic-ai-slim" in names, {"tiltyard", "pytest"} & names) == (sys.executable, True, set())
