import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.core import dockerfile
from tiltyard.games.duel.programs.containers import trees
from tiltyard.games.duel.programs.containers.replaying import ReplayPlace, offline
from tiltyard.games.duel.programs.containers.trees import Entry

STAGED = b"""\
# syntax=docker/dockerfile:1
ARG BASE=debian:11
FROM $BASE AS Tools
RUN install
from tools as built
COPY --chown=app:app ["my src", "/src/"]
RUN make \\
  # a remark
  all
FROM tools AS unused
COPY . /unused
FROM scratch
COPY --from=tools /bin /bin
COPY --from=1 /src/app /app
RUN <<END
FROM is no step here
END
"""
PIECES = "FROM COPY RUN ARG AS --from=0 <<A A a=b ${a:-b} \\ [ \" ' # 0"
FILE, FOLDER = Entry(0o100644, b"x"), Entry(0o40755)


@pytest.mark.parametrize("saved", [STAGED, b"\xef\xbb\xbf" + STAGED.replace(b"\n", b"\r\n"), STAGED.rstrip()])
def test_stages_are_read_however_the_file_was_saved(saved):
    stages = dockerfile.stages_in(saved, {"BASE": "debian:12"})
    assert [(stage.name, stage.base) for stage in stages] == [
        ("tools", "debian:12"),
        ("built", "tools"),
        ("unused", "tools"),
        ("3", "scratch"),
    ]
    inherited, copy, run = stages[1].steps
    assert (inherited.text, copy.words, copy.flag("chown")) == ("install", ["my src", "/src/"], "app:app")
    assert (run.text.split(), run.lines) == (["make", "all"], (7, 9))
    assert stages[3].steps[-1].document == "FROM is no step here\nEND\n"


def test_only_stages_that_carry_the_source_to_the_target_are_replayed():
    stages = dockerfile.stages_in(STAGED, {})
    assert [stage.name for stage in dockerfile.stages_for(stages, "")] == ["built", "3"]
    assert [stage.name for stage in dockerfile.stages_for(stages, "unused")] == ["unused"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "no FROM"), (b"\nRUN x", "line 2 comes before"), (b"FROM a\n" * 40, "32 stages"), (b"#" * 200_000, "KiB")],
    ids=range(4),
)
def test_what_cannot_be_a_dockerfile_is_refused(content, cause):
    with pytest.raises(ValueError, match=cause):
        dockerfile.stages_in(content, {})


@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "FROM",
                    "COPY",
                    "RUN",
                    "ARG",
                    "AS",
                    "--from=0",
                    "<<A",
                    "A",
                    "a=b",
                    "${a:-b}",
                    "\\",
                    "[",
                    '"',
                    "'",
                    "#",
                    "0",
                ],
                " ",
                "\n",
            ]
        )
    )
)
def test_any_text_is_read_or_refused(pieces):
    with contextlib.suppress(ValueError):
        stages = dockerfile.stages_in(" ".join(["FROM", *pieces]).encode(), {})
        assert dockerfile.stages_for(stages, "")[-1] is stages[-1]


def test_the_last_rule_of_a_dockerignore_that_fits_decides():
    rules = dockerfile.ignore_rules(b"# data\n/data/\n**/*.log\n*.md\n!README.md\n")
    paths = ["data/a/b", "src/data", "a/b/c.log", "c.log", "NOTES.md", "README.md", "src/a.md"]
    assert [path for path in paths if not dockerfile.is_ignored(path, rules)] == ["src/data", "README.md", "src/a.md"]


@pytest.mark.parametrize(
    ("line", "made"),
    [
        ("COPY src/ ./", {"/app", "/app/a.py"}),
        ("COPY ./src/*.py $LIB/", {"/lib/a.py"}),
        ("COPY run.sh /bin/start", {"/bin/start"}),
        ("COPY run.sh .", {"/app/run.sh"}),
        ("COPY run.sh /existing", {"/existing/run.sh"}),
        ("COPY . /all", {"/all/run.sh", "/all/src", "/all/src/a.py", "/all/data.tar"}),
        ("ADD data.tar /data", set()),
    ],
)
def test_a_copy_puts_files_where_docker_does(tmp_path, line, made):
    (tmp_path / "existing").mkdir()
    (step,) = dockerfile.steps_in(line.encode())
    context = {"run.sh": FILE, "src": FOLDER, "src/a.py": FILE, "data.tar": FILE}
    tmp_path.with_name(f"{tmp_path.name}.json").write_text('{"WorkingDir": "/app", "Env": ["LIB=/lib"]}')
    place = ReplayPlace(dockerfile.stages_in(b"FROM a", {})[0], str(tmp_path), {})
    assert set(place.from_context(step, context)) == made


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("apt-get update && DEBIAN_FRONTEND=x apt-get install -y gcc && make", "true && true && make"),
        ("npm ci && npm run build", "true && npm run build"),
        ("pip install -r requirements.txt && pip install .", "true && pip install ."),
        ("useradd app && mkdir build && cd build", "true && mkdir -p build && cd build"),
        ("apk add gcc; make", "apk add gcc; make"),
    ],
)
def test_a_repeated_step_installs_nothing(script, left):
    assert offline(script).split() == left.split()


ENTRIES = st.dictionaries(st.sampled_from(["a", "a/b", "c"]), st.sampled_from([FILE, FOLDER, Entry(0o100755)]))


@given(ENTRIES, ENTRIES)
def test_changes_lead_from_one_tree_to_the_other(old, new):
    assert trees.changed(old, trees.changes(old, new)) == new
