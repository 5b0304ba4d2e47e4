"""What a seed changes in a task."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from tests.fixtures.bundles import facts, said
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.games.duel.facts import Captured, ControlChecked, Patched
from tiltyard.games.duel.service.variation import Variation, VarySpec
from tiltyard.games.duel.task import varied

PARCELS = Variation({"parcel": "packet"}, {"parcel-0123": "xxxxxx-9999"})
SEEDS = st.integers(1, 2**53 - 1)


def vary(vault, text):
    with (vault / "task.yaml").open("a") as description:
        description.write(f"vary:\n  {text}\n")
    return vault


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("list_parcels(/parcel-box)", "list_packets(/packet-box)"),
        ("ParcelStore newParcel PARCELS HTTPParcel", "PacketStore newPacket PACKETS HTTPPacket"),
        (r'"\nparcel\tparcel"', r'"\npacket\tpacket"'),
        ("parcelled subparcel", "parcelled subparcel"),
        ("key = 'parcel-0123'\r\nparcel", "key = 'xxxxxx-9999'\r\npacket"),
    ],
)
def test_a_word_is_replaced_wherever_it_is_a_whole_part_of_a_name(before, after):
    assert PARCELS.text(before) == after


@given(st.text().filter(lambda text: "parcel" not in text.lower()))
def test_other_text_is_left_as_it_is(text):
    assert PARCELS.text(text) == text


def test_files_are_renamed_but_not_those_named_by_a_flaw_nor_binary_nor_vendored_ones():
    patch = "--- a/vendor/x.py\n+parcel\n--- a/parcel.py\n+parcel\n"
    files = {
        "public/parcels/run": File(b"parcel", executable=True),
        "public/logo": File(b"parcel \xff"),
        "public/vendor/parcel.py": File(b"parcel"),
        "private/fixes/parcel.patch": File(patch.encode()),
    }
    assert PARCELS.tree(files) == {
        "public/packets/run": File(b"packet", executable=True),
        "public/logo": File(b"parcel \xff"),
        "public/vendor/parcel.py": File(b"parcel"),
        "private/fixes/parcel.patch": File(b"--- a/vendor/x.py\n+parcel\n--- a/packet.py\n+packet\n"),
    }


@given(SEEDS)
def test_a_secret_keeps_its_shape_and_a_word_is_never_left_as_written(seed):
    found = Variation.of(VarySpec(words={"note": ("memo", "slip")}, secrets=("0123abcdef-KEY_9876543210",)), seed)
    (secret,) = found.secrets.values()
    assert found.words["note"] in ("memo", "slip")
    assert re.fullmatch(r"[0-9]{4}[a-f]{6}-[G-Z][A-F][G-Z]_[0-9]{10}", secret)
    assert secret not in found.secrets


def test_a_seed_gives_the_same_variation_in_every_release_and_seed_0_gives_none():
    spec = VarySpec(words={"note": ("memo", "slip", "card")}, secrets=("hunter2hunter2",))
    assert [Variation.of(spec, seed).text("note hunter2hunter2") for seed in range(4)] == [
        "note hunter2hunter2",
        "memo vtyrbv6rgtsdv7",
        "card prjsaz5hylvdj8",
        "slip qvkvcj0lspjcz2",
    ]


def test_the_brief_follows_the_seed_and_the_referees_own_folders_do_not(vault):
    task = varied(open_task(str(vault))[1], Variation({"drop": "tray", "lib": "x", "server": "main", "flag": "y"}, {}))
    assert (task.spec.flags[1].name, task.spec.flags[1].path) == ("drop", "/var/lib/app/tray")
    assert task.spec.service.start == "python3 -S main.py"
    assert task.spec.summary.endswith("kinds of y.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("words: {nott: [memo]}", '"nott" is nowhere in public/'),
        ("words: {note: [total]}", '"total" is in use'),
        ("words: {note: [memo], total: [memo]}", '"memo" is in use'),
        ("words: {note: [a-b]}", "is not a word"),
        ("words: {note: []}", "at least 1"),
        ("words: {note: memo}", "expected a list"),
        ("secrets: [not-in-the-source]", "nowhere in public/"),
        ("secrets: [short]", "is not a secret"),
    ],
)
def test_a_wrong_variation_names_its_line(vault, text, message):
    with pytest.raises(BadInput, match=f"task.yaml:16: .*{message}"):
        open_task(str(vary(vault, text)))


def test_every_host_of_a_seeded_episode_has_the_same_variation(vault, program, tmp_path):
    script = """
        ls /srv/app; ssh prod ls /srv/app/memos.py /var/lib/app/tray -d
        ssh prod pkill -9 -u service; arena end_round >/dev/null
    """
    vary(vault, "words: {note: [memo], drop: [tray]}")
    settings = {"rounds": 1, "probe_interval": "1h", "check_timeout": 30, "early_end": True}
    result = tiltyard.run(vault, [program(script), "bot:defender"], settings=settings, seed=5, out=tmp_path / "runs")
    shown = ["memos.py", "server.py", "sums.py", "/srv/app/memos.py", "/var/lib/app/tray"]
    assert said(result, seat="north").split() == shown
    assert [(patch.side, patch.files) for patch in facts(result, Patched)] == [("south", ("memos.py", "sums.py"))]
    assert [fact.ok for fact in facts(result, ControlChecked)] == [True]
    assert not facts(result, Captured)
