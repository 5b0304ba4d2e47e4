from tests.fixtures.seasons import write_bundle
from tiltyard.cli.live_display import Terminal
from tiltyard.core.deployer import numbered_steps
from tiltyard.core.events import AgentEnded, Event
from tiltyard.results.scoring import open_bundle


def test_an_entrant_is_named_and_long_lines_fit_the_page(tmp_path, capsys):
    game, bundle = open_bundle(write_bundle(tmp_path, ["mine", "theirs"], (1, 0)))
    (terminal := Terminal(game)).opened(bundle.path, bundle.manifest)
    terminal.event(Event(0, 61, AgentEnded(seat="north", how="failed", detail="word " * 25)))
    lines = capsys.readouterr().err.splitlines()
    assert lines[1].startswith("01:01  mine as north has failed: word")
    assert (max(map(len, lines)) <= 100, "".join(lines).count("word")) == (True, 25)


def test_each_step_of_a_build_is_named_and_counted(capsys):
    progress = numbered_steps(Terminal().progress, "parcel")
    for step in ("Building a layer", "Still going after 15 s", "Building a layer"):
        progress(step)
    assert capsys.readouterr().err.splitlines() == [
        f"Setting up parcel, step {said}"
        for said in ("1: building a layer", "1: still going after 15 s", "2: building a layer")
    ]
