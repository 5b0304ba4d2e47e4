import io
import os
import stat
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiltyard.core.errors import BadInput
from tiltyard.formats.importing import archives
from tiltyard.formats.importing.reading import is_inside


def tar(*entries):
    """An entry is a name, and its content or a type and a link's target."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as target:
        for name, *rest in entries:
            entry, content = tarfile.TarInfo(name), rest[0] if len(rest) == 1 else b""
            entry.size, entry.mode = len(content), 0o4700 if name.endswith(".sh") else 0
            entry.type, entry.linkname = rest if len(rest) == 2 else (tarfile.REGTYPE, "")
            target.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zipped(*entries):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as target:
        for name, *rest in entries:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFLNK if len(rest) == 2 else 0o700 * name.endswith(".sh")) << 16
            target.writestr(entry, rest[-1], zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack(folder, content):
    (folder / "packed").write_bytes(content)
    return archives.unpack(folder / "packed", folder / "inside")


@pytest.mark.parametrize("pack", [tar, zipped])
def test_files_and_inner_links_are_kept_and_links_that_lead_out_are_not(tmp_path, pack):
    (tmp_path / "secret").write_text("mine")
    links = {"a/same": "run.sh", "a/up": "..", "out": "../secret", "far": str(tmp_path), "round": "a/up/../secret"}
    files = [("./a/run.sh", b"true"), ("__MACOSX/a/._run.sh", b"")]
    left_out = unpack(tmp_path, pack(*files, *((name, tarfile.SYMTYPE, to) for name, to in links.items())))
    assert (left_out, os.listdir(tmp_path / "inside")) == (["out", "far", "round"], ["a"])
    assert (tmp_path / "inside/a/same").read_text() == "true"
    assert stat.S_IMODE((tmp_path / "inside/a/run.sh").stat().st_mode) == 0o755


@pytest.mark.parametrize("pack", [tar, zipped])
def test_nothing_is_written_outside_the_folder(tmp_path_factory, pack):
    for name in ("../escaped", "a/../../escaped", "{}/escaped"):
        folder = tmp_path_factory.mktemp("escape")
        with pytest.raises(BadInput, match="escaped leads outside its folder"):
            unpack(folder, pack((name.format(folder), b"x")))
        assert sorted(os.listdir(folder)) == ["inside", "packed"]
    folder = tmp_path_factory.mktemp("escape")
    assert unpack(folder, pack(("door", tarfile.SYMTYPE, ".."), ("door/escaped", b"x"))) == ["door"]
    assert sorted(os.listdir(folder)) == ["inside", "packed"]


def test_a_hard_link_reads_as_its_file_and_a_device_is_left_out(tmp_path):
    entries = [("a/one", b"1"), ("b/two", tarfile.LNKTYPE, "a/one"), ("pipe", tarfile.FIFOTYPE, "")]
    assert unpack(tmp_path, tar(*entries, ("b/out", tarfile.LNKTYPE, "../packed"))) == ["pipe", "b/out"]
    assert (tmp_path / "inside/b/two").read_text() == "1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(("big", bytes(2000))), "it holds more than"),
        (tar(*((str(number), b"") for number in range(4))), "it holds more than"),
        (tar(("a/" * 65 + "b", b"")), "nested more than 64 deep"),
        (tar(("n" * (2 << 20), b"")), "impossible size"),
        (tar(("a", b""), ("a/b", b"")), "both a file and a folder named a"),
        (tar(("a", bytes(900)))[:1000], "cannot unpack it"),
        (zipped(("a", b"text"))[:-10], "cannot unpack it"),
        (b"<html>Not found</html>", "not a zip or tar archive"),
    ],
    ids=["bytes", "entries", "depth", "header", "clash", "cut tar", "cut zip", "other"],
)
def test_an_archive_past_a_limit_or_damaged_is_refused_by_name(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    monkeypatch.setattr(archives, "MAX_ENTRIES", 3)
    with pytest.raises(BadInput, match=f"packed: .*{cause}"):
        unpack(tmp_path, content)


@settings(max_examples=60)
@given(st.sampled_from([tar, zipped]), st.integers(0, 250), st.binary(min_size=1, max_size=3))
def test_a_spoilt_archive_is_unpacked_in_its_folder_or_refused(tmp_path_factory, pack, at, noise):
    whole, folder = pack(("a/b", b"some text"), ("c", tarfile.SYMTYPE, "a")), tmp_path_factory.mktemp("spoilt")
    try:
        unpack(folder, whole[:at] + noise + whole[at + len(noise) :])
    except BadInput as error:
        assert str(error).startswith(f"{folder}/packed: ")
    assert sorted(os.listdir(folder)) == ["inside", "packed"]


def test_a_link_too_long_to_follow_does_not_count_as_inside(tmp_path):
    (tmp_path / "secret").write_text("mine")
    long = "d" * 250
    deep, rest = "/".join([long] * 10), "/".join([long] * 7)
    (inside := tmp_path / "inside").mkdir()
    (inside / deep).mkdir(parents=True)
    (inside / "short").symlink_to(deep)
    (inside / "short" / rest).mkdir(parents=True)
    (inside / "short" / rest / "last").symlink_to(tmp_path / "secret")
    assert (inside / "short" / rest / "last").read_text() == "mine"
    assert not is_inside(inside / "short" / rest / "last", inside)
