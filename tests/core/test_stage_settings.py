import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.core import dockerfile
from tiltyard.core.stage_settings import StageSettings

BASE = {"Env": ["A=base"], "Cmd": ["old"], "WorkingDir": "/w"}


def after(text, **arguments):
    stage = dockerfile.stages_in(f"ARG TOP=top\nFROM a\n{text}".encode(), arguments)[-1]
    settings = StageSettings(BASE, arguments, stage.defaults)
    for step in stage.steps:
        settings.follow(step)
    return settings


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ENV X two words", "two words"),
        ("ENV A=new X=$A", "base"),
        ("""ENV X="a \\"$A\\" "'$A'\\ \\$A""", 'a "base" $A $A'),
        ("ENV X=${NONE:-a b}${A:+!}", "a b!"),
        ("ENV X=$TOP", ""),
        ("ARG TOP\nENV X=$TOP", "top"),
        ("ARG GIVEN=own\nENV X=$GIVEN", "given"),
        ("ARG A=argument\nENV X=$A", "base"),
    ],
)
def test_variables_are_filled_in_as_docker_does(text, value):
    assert after(text, GIVEN="given").environment["X"] == value


def test_the_settings_of_an_image_follow_its_steps():
    config = after('WORKDIR $A\nARG B=1\nEXPOSE 80 53/UDP\nVOLUME ["/v"]\nSHELL ["bash", "-c"]\nENTRYPOINT a $A').config
    assert (config["WorkingDir"], config["Entrypoint"], config["Cmd"]) == ("/w/base", ["bash", "-c", "a $A"], [])
    assert ([*config["ExposedPorts"], *config["Volumes"]], config["Env"]) == (["80/tcp", "53/udp", "/v"], ["A=base"])
    assert after('CMD ["own"]\nENTRYPOINT ["a"]').config["Cmd"] == ["own"]


def test_a_value_cannot_grow_without_end():
    with pytest.raises(ValueError, match="grows"):
        after("ENV A=$A$A\n" * 64)


@given(st.sampled_from(["ENV", "ARG", "WORKDIR", "EXPOSE", "CMD", "ODD"]), st.text("A =$'\"\\{}:-[]<\n", max_size=12))
def test_any_step_is_followed_or_refused(keyword, text):
    with contextlib.suppress(ValueError):
        assert after(f"{keyword} {text}").workdir.startswith("/")
