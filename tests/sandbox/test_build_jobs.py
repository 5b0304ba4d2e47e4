"""What a user is told while a layer is built, and when that fails."""

import anyio
import pytest

from tiltyard.core.deployer import Completed
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.sandbox import recipes

JOB = recipes.BuildJob("installing a, b", "", {}, {}, downloading=True)


@pytest.mark.parametrize(
    ("said", "name"),
    [
        ("ERROR: No matching distribution found for six==999", "six==999"),
        ("E: Unable to locate package php7-cli", "php7-cli"),
        ("E: Version '1.0' for 'gcc' was not found", "gcc"),
        ("E: Failed to fetch http://mirror.invalid/p/a_1.0.orig.tar.gz  404  Not Found", "a_1.0.orig.tar.gz"),
        ("npm ERR! notarget No matching version found for qs@9.9.9.\nnpm ERR! notarget In most cases", "qs@9.9.9"),
        ("npm ERR! 404  'gone@1.0.0' is not in this registry.", "gone@1.0.0"),
        ("Cannot solve the request because of: No candidates were found for nodejs 99.*.", "nodejs 99.*"),
    ],
)
def test_a_package_that_has_vanished_is_named(said, name):
    with pytest.raises(BadInput) as raised:
        JOB.require(Completed(1, b"", said.encode()))
    assert f"\nThe registry does not have {name}, which" in str(raised.value)


def test_a_registry_that_cannot_be_reached_is_not_said_to_lack_a_package():
    with pytest.raises(NotReady, match=r"for six\nCheck this machine's network"):
        JOB.require(Completed(1, b"", b"NewConnectionError\nERROR: No matching distribution found for six"))


@pytest.mark.anyio
async def test_a_long_step_keeps_saying_how_long_it_has_taken(monkeypatch):
    monkeypatch.setattr(recipes, "REMINDER_SECONDS", 0.01)
    said = []
    async with JOB.reporting(said.append):
        while len(said) < 3:
            await anyio.sleep(0.01)
    assert said[:3] == ["Installing a, b", *(f"Still going after {n} s: installing a, b" for n in (0.01, 0.02))]
