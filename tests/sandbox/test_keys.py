"""The keys that verify the base image."""

import base64
import hashlib
import os
import re
from importlib import resources

import pytest

from tiltyard.sandbox import downloads


def fingerprint(armored):
    """Of the first packet, which is a version 4 public key with an old-style header (RFC 4880, section 12.2)."""
    packets = base64.b64decode(armored.partition("\n\n")[2].partition("\n=")[0])
    start = {0x98: 2, 0x99: 3}[packets[0]]
    length = int.from_bytes(packets[1:start])
    return hashlib.sha1(b"\x99" + length.to_bytes(2) + packets[start : start + length]).hexdigest().upper()


def test_the_keys_are_those_that_are_stated_and_any_user_can_read_them():
    stated = (resources.files("tiltyard.sandbox") / "keys/README.md").read_text()
    before = os.umask(0o077)
    try:
        with downloads.debian_keys() as keys:
            found = {key.name: fingerprint(key.read_text()) for key in keys.iterdir()}
            assert {path.stat().st_mode & 0o777 for path in (keys, *keys.iterdir())} == {0o755, 0o644}
    finally:
        os.umask(before)
    assert found == dict(re.findall(r"\| `(\S+)` \| `(\w{40})`", stated))
    assert found["debian-archive-bookworm-automatic.asc"] == "B8B80B5B623EAB6AD8775C45B7C5D7D6350947F8"


@pytest.mark.parametrize("mirror", ["", "http://127.0.0.1:9/debian", "deb http://127.0.0.1:9/debian bookworm main"])
def test_mmdebstrap_is_left_no_choice_of_keyring(mirror, monkeypatch, tmp_path):
    monkeypatch.setattr(downloads, "debian_mirror", lambda: mirror)
    command = downloads.bootstrap_command(tmp_path)
    sources = command[command.index("-") + 1 :]
    assert f"--keyring={tmp_path}" in command
    assert sources
    assert all(re.fullmatch(r"deb http://\S+ bookworm\S* main", line) for line in sources)
