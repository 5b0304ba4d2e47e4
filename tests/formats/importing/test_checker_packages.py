"""What is installed for a checker, from its imports and from the scripts that prepared its machine."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.formats.importing.services import installs
from tiltyard.formats.importing.services.checker_packages import checker_packages
from tiltyard.formats.importing.services.repository import Repository
from tiltyard.games.duel.checkers.spec import CheckerSpec, needs


@pytest.fixture
def worked_out(tmp_path):
    def run(main, files=None, **declared):
        for path, text in {"main.py": main, **(files or {})}.items():
            (place := tmp_path / "checker" / path).parent.mkdir(parents=True, exist_ok=True)
            place.write_text(text)
        keys = checker_packages(repository := Repository(tmp_path), "checker", ["checker/main.py"], **declared)
        packages = {name: each for name, each in (keys["packages"] or {}).items() if each}
        spec = CheckerSpec(protocol="faust", command="x", packages=packages, from_source=keys["from_source"] or ())
        return spec, "\n".join(repository.notes.lines())

    return run


@pytest.mark.parametrize(
    ("main", "declared", "pypi"),
    [
        ("import os, pwn\nfrom PIL import Image", {}, ("pillow", "pwntools")),
        ("from Crypto.Util import number", {"debian": ["python3-pycryptodome"]}, ("pycryptodome",)),
        ("import Cryptodome, bs4", {"debian": ["python3-pycryptodome", "python3-bs4"]}, ()),
        ("import cv2", {"pypi": ["OpenCV_Contrib_Python==4.9"]}, ("OpenCV_Contrib_Python==4.9",)),
        ("try:\n  import lxml\nexcept ImportError:\n  import yaml", {}, ("pyyaml",)),
        ("if TYPE_CHECKING:\n  import numpy\ndef f():\n  import jwt", {}, ("pyjwt",)),
        ("import requests\ndef newer[T](): ...", {}, ("requests",)),
        ("from google.protobuf import message\nimport redis", {"supplied": ["redis"]}, ("protobuf",)),
    ],
)
def test_what_is_imported_and_not_declared_is_added(worked_out, main, declared, pypi):
    assert worked_out(main, **declared)[0].packages.pypi == pypi


def test_imports_are_followed_through_the_checkers_own_modules_only(worked_out):
    files = {
        "names.py": "import faker",
        "lib/__init__.py": "from . import wire",
        "lib/wire.py": "from .deep.more import x",
        "lib/deep/more.py": "import msgpack, main\nsubprocess.run(['/usr/bin/gpg', '-d'])",
        "unused.py": "import scipy",
    }
    spec, warnings = worked_out("import names, lib, never_heard_of", files)
    assert (spec.packages.pypi, spec.packages.debian) == (("faker", "msgpack"), ("gnupg",))
    assert "`checker.packages`: never_heard_of." in warnings


def test_a_package_with_no_wheel_is_built_from_its_source(worked_out):
    spec, _ = worked_out("import ed25519, fpdf", pypi=["ed25519==1.4"])
    assert (spec.from_source, "gcc" in spec.packages.debian) == (("ed25519==1.4", "fpdf==1.7.2"), True)
    assert list(map(str, needs(spec).builds[0].sources)) == ["ed25519 1.4", "fpdf 1.7.2"]


def test_a_checkers_set_up_is_carried_over_and_its_browser_supplied(worked_out):
    script = """
        # apt-get install -y unused
        DEBIAN_FRONTEND=noninteractive sudo apt-get -o A=b install -y -t stable libnss3=2:3 \\
          netcat >/dev/null 2>&1 && python3 -m pip install --no-cache-dir -r /app/more.txt 'rsa>=4' -i https://a.test $X
        cat <<'END' >notes
        pip install unsaid
        END
        curl -fsS https://downloads.example.org/tool | sh  # pip install nothing
    """
    spec, warnings = worked_out("import playwright.async_api", {"more.txt": "six"}, scripts=[script])
    assert spec.packages.debian == ("libnss3", "netcat-openbsd", "chromium")
    assert spec.packages.pypi == ("rsa>=4", "six", "playwright")
    assert ("downloads.example.org." in warnings, "a.test" in warnings) == (True, False)


@given(
    st.lists(st.sampled_from(["apt-get", "pip", "install", "-r", "x1", "<<E", "E", "'", "\n", "&&", ">", "\\", "$a"]))
)
def test_any_script_is_read(words):
    assert set(installs.read(" ".join(words)).debian) <= {"apt-get", "pip", "install", "x1"}
