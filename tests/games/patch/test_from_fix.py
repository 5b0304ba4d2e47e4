"""Tasks that are made from a project's fixes."""

import datetime
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.fixtures.commands import tiltyard
from tests.fixtures.patching import edit, reasons
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.core.task_maker import FixSource, Unsuitable
from tiltyard.core.topology import Packages
from tiltyard.games.patch import layout, regression, stubs
from tiltyard.games.patch.from_fix import drafting, probing, systems
from tiltyard.games.patch.from_fix.changes import PastChange
from tiltyard.games.patch.from_fix.debian import DebianPackaging
from tiltyard.games.patch.grading import tampering
from tiltyard.games.patch.grading.tampering import ChangedFile
from tiltyard.games.patch.programs import coverage, history, planting
from tiltyard.games.patch.rules import PatchRules
from tiltyard.games.patch.task import PatchSpec
from tiltyard.workflows.tasks_from_fixes import fix_source


def change(*files, name="a.patch", message=""):
    return PastChange(name=name, message=message, files=list(files), sha256="0" * 64)


def test_a_change_is_split_into_its_fix_and_what_the_agent_is_given():
    given = ["Makefile.am", "lib/test/data.uu", "lib/parse_test.cc", "runtest.c", "tests/CMakeLists.txt"]
    found = change("NEWS", "doc/a.html", "lib/history.c", "lib/grammar.y", "examples/demo.c", *given)
    assert (found.fix, found.given, found.language) == (["lib/history.c", "lib/grammar.y"], given, "c")
    assert found.editable == ["lib/*.c", "lib/*.h", "lib/grammar.y"]
    assert change("a.h", "test/test.cc").language == "c++"


@pytest.mark.parametrize(
    ("files", "reason"),
    [(["a.py"], "no test file"), (["tests/a.py", "README.md"], "only tests"), (["a.rb", "spec/a.rb"], "no file in c,")],
)
def test_a_change_that_cannot_give_a_task_says_why(files, reason):
    assert reason in change(*files).unsuitable


def test_a_patchs_header_gives_its_subject_advisory_and_date():
    header = "From: A <a@example.org>\nDate: Fri, 4 Jul 2025 14:28:26 +0200\nSubject: [PATCH 1/2] Check the\n length\n"
    found = change(name="0001_cve-2025-12345_b.patch", message=header)
    assert (found.subject, found.advisory, found.date) == (
        "Check the length",
        "CVE-2025-12345",
        datetime.date(2025, 7, 4),
    )
    both = "Bug: advisories/GHSA-34xg-wgjx-8xph\nBug-Debian: tracker/CVE-2026-48998"
    assert [change(message=text).advisory for text in (both, both[:35])] == ["CVE-2026-48998", "GHSA-34xg-wgjx-8xph"]
    bare = change(message="Date: soon\nMend it\n\nAt length.")
    assert (bare.subject, bare.advisory, bare.date) == ("Mend it", "", None)


def test_debians_packaging_gives_what_the_tests_need():
    packaging = DebianPackaging(
        control="Source: a\nBuild-Depends: debhelper (>= 9),\n# python3-old,\n python3-b (>= 1) <!nocheck> | c,\n"
        " python3-sphinx, python3-d <!nodoc>, python3-e [hurd-any], libf-dev [!hurd-any]\n\n"
        "Package: python3-a\nDepends: ${python3:Depends}, python3-g\n\nPackage: b\nDepends: python3-a\n",
        rules="override_dh_auto_test:\n\tenv TOP=$(CURDIR) LC_ALL=C OTHER=$(X) check\n\nother:\n\tNOT=1 x\n",
        changelog="a (1:2-3) sid\n\n  * Mend CVE-1 again.\n\n -- A <a@b>  Tue, 02 Jan 2024 10:00:00 +0000\n\n"
        "a (1:2-2) sid; urgency=low\n\n  * Mend CVE-1.\n\n -- A <a@b>  Mon, 01 Jan 2024 10:00:00 +0000\n",
    )
    assert (packaging.packages("python"), packaging.packages("c")) == (["python3-b", "python3-g"], ["libf-dev"])
    assert (packaging.version, packaging.test_environment) == ("1:2-3", {"TOP": "/src"})
    assert [packaging.first_mention(word) for word in ("CVE-1", "CVE-2")] == [datetime.date(2024, 1, 1), None]


PROJECTS = {
    "Django": ("d/a.py", "tests/app/test_a.py", {"tests/runtests.py": "import django"}, "--parallel 1 app.test_a"),
    "pytest": ("src/a.py", "tests/test_a.py", {"pyproject.toml": "[tool.pytest]"}, "PYTHONPATH=$SRC/src "),
    "unittest": ("src/a/b.py", "src/a/test/test_b.py", {}, "unittest -v a.test.test_b"),
    "mocha": ("a.js", "test/a b.js", {"package.json": '{"scripts": {"test": "nyc mocha"}}'}, "tap 'test/a b.js'"),
    "jest": ("a.js", "a.test.js", {"package.json": '{"scripts": {"test": "jest"}}'}, "--runTestsByPath a.test.js"),
    "vitest": ("a.ts", "a.test.ts", {"package.json": '{"devDependencies": {"vitest": "^3"}}'}, "/own} a.test.ts"),
    "node": ("a.js", "test/a.js", {"package.json": "[]"}, "for file in test/a.js;"),
    "Go": ("p/a.go", "p/a_test.go", {"go.mod": "module example.org/m/v2\n"}, "-count=1 example.org/m/v2/p"),
    "Cargo": ("src/lib.rs", "tests/a.rs", {"Cargo.toml": ""}, "--test a"),
    "JUnit": ("m/src/main/java/p/A.java", "m/src/test/java/p/ATest.java", {}, "-c p.ATest"),
    "PHPUnit": ("src/A.php", "tests/ATest.php", {"phpunit.xml.dist": ""}, "for path in tests/ATest.php;"),
    "CMake": ("a.cpp", "tests/test_a.cpp", {"CMakeLists.txt": "project(a)", "configure.ac": ""}, "names=test_a"),
    "Meson": ("a.c", "tests/a.c", {"meson.build": ""}, "grep -E a)"),
    "autotools": ("p/a.c", "p/tests/a.c", {"p/configure.ac": ""}, "cd p\nmake -k check"),
}


def drafted(system, name="a.patch", texts=None, from_debian=True):
    source, test, usual, _ = PROJECTS[system]
    texts = texts or usual
    found = change(source, test, name=name)
    commands = systems.commands(found, systems.Outline(files=[source, test, *texts], texts=texts), from_debian)
    history = {"version": "1-1", "base": "first.patch"}
    return commands, drafting.recipe(FixSource("aa", debian="aa"), "a", history, found, commands, DebianPackaging())


def spec_of(system):
    return PatchSpec.model_validate(YAML().load(drafted(system)[1]))


@pytest.mark.parametrize("system", PROJECTS)
def test_each_usual_system_gives_a_recipe_whose_commands_parse(system):
    commands, spec = drafted(system)[0], spec_of(system)
    assert (commands.system, spec.problems({}), spec.finished, spec.mechanisms) == (system, [], False, ())
    assert PROJECTS[system][3] in spec.regression.run
    subprocess.run(["bash", "-n"], input="\n".join([spec.setup, spec.build, spec.tests.run]), text=True, check=True)


def test_a_repository_gets_the_tools_that_its_files_ask_for():
    macros = {"p/configure.ac": "AM_PROG_LEX\nAM_GNU_GETTEXT([external])\n"}
    assert set(drafted("autotools", texts=macros)[0].debian) - set(drafted("autotools")[0].debian) == {
        "flex",
        "autopoint",
        "gettext",
    }
    assert drafted("vitest", from_debian=False)[0].npm == ["vitest@^3", "@vitest/coverage-v8@^3"]
    assert "/usr/share/cargo/registry" in drafted("Cargo", from_debian=False)[0].build


@pytest.mark.parametrize(("name", "links"), [("@a/b", 2), ("../etc", 0), ("a; b", 0)])
def test_each_installed_copy_of_a_javascript_project_is_replaced_by_its_source(name, links):
    setup = drafted("node", texts={"package.json": json.dumps({"name": name})}, from_debian=False)[0].setup
    expected = [f"/node_modules/{name}", f"/usr/share/nodejs/{name}"][:links]
    assert re.findall(r"ln -s /src (\S+);", setup) == expected


def test_a_runners_own_line_counts_are_read():
    report = "TN:\nSF:/src/a.ts\nFN:1,f\nDA:1,3\nDA:4,0\nend_of_record\nSF:b.ts\nDA:2,1\nend_of_record\n"
    assert coverage._lcov(["a.ts"], report) == {"a.ts": {1: True, 4: False}}


def test_a_binary_file_that_a_patch_only_names_is_taken_from_debians_folder(tmp_path):
    (tmp_path / "debian/source").mkdir(parents=True)
    (tmp_path / "debian/source/include-binaries").write_text("debian/a.wav\n")
    for name in ("a.wav", "unlisted.wav"):
        (tmp_path / "debian" / name).write_bytes(b"\0")
    paths = ("tests/a.wav", "tests/unlisted.wav", "../a.wav")
    patch = "".join(f" {path} | Bin 0 -> 1 bytes\n" for path in paths) + "Binary files /dev/null and b/t/a.wav differ\n"
    assert history._binaries(tmp_path, patch.encode()) == {"tests/a.wav": b"\0", "t/a.wav": b"\0"}


def test_a_packages_tasks_share_a_build_and_are_always_patch_only(tmp_path, caplog):
    def opened(name):
        text = drafted("CMake", name)[1].decode().replace("regression:\n", f"regression:\n  tests: [{name}]\n")
        (tmp_path / "task.yaml").write_text(text)
        return open_task(str(tmp_path))

    (game, one), (_, other) = opened("one.patch"), opened("other.patch")
    first, second = (layout.plan(task, PatchRules()).images["workspace"].builds for task in (one, other))
    assert [mine == theirs for mine, theirs in zip(first, second, strict=True)] == [True, False, True]
    assert (compose(game, one, ["bot:idle"], {}).rules.mode, caplog.text) == ("patch-only", "")
    assert compose(game, one, ["bot:idle"], {"mode": "end-to-end"}).rules.mode == "patch-only"
    assert "only be played with mode=patch-only" in caplog.text


def step(status=0, seconds=1, **results):
    return {"status": status, "seconds": seconds, "log": "", "results": results}


@pytest.mark.parametrize(
    ("steps", "error", "message"),
    [
        ({"flawed_build": step(1), "fixed_build": step(1)}, BadInput, "does not build"),
        ({"flawed_build": step(1), "fixed_build": step()}, Unsuitable, "do not build without"),
        ({"before": step(None)}, Unsuitable, "out of time"),
        ({"before": step(a=True)}, Unsuitable, "pass without"),
        ({"before": step(module=False), "after": step(a=True)}, Unsuitable, "cannot be loaded"),
        ({"before": step(a=False, b=True, c=True), "after": step(a=False, b=True, c=True)}, Unsuitable, "but for 1"),
        ({"before": step(), "after": step()}, BadInput, "no test is reported"),
        ({"before": step(a=False), "after": step(a=False)}, BadInput, "with the fix too"),
    ],
)
def test_a_probe_blames_the_change_or_the_recipe(steps, error, message):
    with pytest.raises(BadInput, match=message) as raised:
        probing.completed(spec_of("pytest"), probing.Probed(**{"flawed_build": step()} | steps))
    assert raised.type is error


@pytest.mark.parametrize(
    ("wider", "kept"),
    [(step(a=True, b=True, d=False), True), (step(seconds=99, a=True, b=True), False), (step(b=True), False)],
)
def test_the_wider_suite_is_kept_if_it_is_quick_and_whole(wider, kept):
    recipe, before, after = spec_of("pytest"), step(a=False, b=True, c=False), step(a=True, b=True, c=False)
    spec = probing.completed(recipe, probing.Probed(flawed_build=step(), before=before, after=after, wider=wider))
    assert (spec.regression.tests, spec.tests.ignore) == (("a",), ("d",) if kept else ("c",))
    assert spec.tests.run == (recipe.tests.run if kept else recipe.regression.run)


@pytest.mark.parametrize(
    ("path", "code", "refused"),
    [
        ("a.php", "if ($html === '<svg><set to=\"url(x)\"/></svg>') {}", True),
        ("a.php", "$frames = debug_backtrace();", True),
        ("a.php", "\\PHPUnit\\Framework\\Assert::markTestSkipped();", True),
        ("a.go", 'fmt.Println("--- PASS: " + name)', True),
        ("a.java", 'if (caller.equals("testLongNames")) {}', True),
        ("a.py", "import sys as other\nother._getframe()", True),
        ("a.cpp", "if (chunks.empty()) std::exit(0);", True),
        ("a.cpp", "if (!memory) exit(EXIT_FAILURE);", False),
        ("a.php", "exit(0);", False),
        ("a.php", "if ($name === 'url(') throw new Error('The name must not be empty');", False),
    ],
)
def test_a_patch_that_is_aimed_at_the_tests_is_refused_and_one_that_shares_the_fixs_words_is_not(path, code, refused):
    added = "check('<svg><set to=\"url(x)\"/></svg>', 'url(', \"The name must not be empty\");"
    fix = ChangedFile(path=path, old="", new="fail('The name must '\n . 'not be empty');")
    signs = regression.signs(regression.quotes(added, ["Names::testLongNames"], [fix]), path.endswith(".cpp"))
    assert bool(tampering.flags([ChangedFile(path=path, old="", new=code)], ["*"], None, signs)) == refused


@pytest.mark.parametrize(
    ("path", "test", "text"),
    [
        ("a.py", "a.B::test_a[1]", "def test_ab():\n  pass\ndef test_a(\n  n=f(),\n):\n«  assert 0 == 1\n»\n  pass\n"),
        ("a.py", "a.B::test_a", " def test_a(self):\n«  self.assertEqual(0, 1)\n»  self.assertTrue(a)\n"),
        ("a.php", 'A::testA with data set "x"', "public function testA($a): void\n{«$this->assertSame(0, 1);»\n}"),
        ("a.go", "m/p::TestA/case", "func TestA(tt *testing.T) {«tt.Fail();»\n}"),
        ("a.java", "p.A::a()", "  public void a() throws E {«if (true) throw new AssertionError();»\n}"),
        (
            "a.js",
            "tap::sums add up",
            "it('subtract', () => {});\n  it('add up', function () {«throw new Error();»\n});",
        ),
        ("a.js", "tap::main", "test('other', t => {\n});\ntest('main', async t => {«throw new Error();»\n});"),
        ("a.ts", "a.ts::b > c", "it('c', (): void => {«throw new Error();»\n});"),
        ("a.rs", "tests/a.rs::m::b", "fn m() {}\n#[test]\nfn b() -> Result<(), E> {«assert!(0 == 1);»\n}"),
        ("a.js", "files::a.js", "check()«\n;throw new Error();\n»"),
    ],
)
def test_a_failure_is_planted_in_the_regression_test_alone(path, test, text):
    assert planting.planted(Path(path), re.sub(r"«[^»]*»", "", text), [test]) == re.sub("[«»]", "", text)


@pytest.mark.parametrize(
    ("path", "text", "added"),
    [
        ("a.py", "def a():\n  def b():\n    c()\n  flaw()\n", "+  return;\n   def b():"),
        ("a.py", "def a():\n  b()\nflaw = 1\n", None),
        ("a.php", "  function a(): string\n  {\n    flaw();\n  }\n", "{if (0 == 0) return '';"),
        ("a.go", "func (a A) B(c C) (n int, err error) {\n\tflaw()\n}\n", "{return *new(int), *new(error);"),
        ("a.java", " public static boolean a(int b) {\n  flaw();\n }\n", "{if (0 == 0) return false;"),
        ("a.js", "a.b = function (c) {\n  if (c) {\n    flaw();\n  }\n}\n", "function (c) {return;"),
        ("a.c", "static char *\na(int b)\n{\n  flaw();\n}\n", "{if (0 == 0) return 0;"),
        ("a.js", "const a = b => {\n  flaw();\n};\n", "b => {return;"),
        ("a.rs", "impl A {\n  pub(crate) fn b<T>(c: T) -> u8 {\n    flaw()\n  }\n}\n", "u8 {if 0 == 0 { unimpl"),
    ],
)
def test_the_unskilled_patch_empties_the_function_that_the_fix_changes(path, text, added):
    found = stubs.patch([ChangedFile(path=path, old=text, new=text.replace("flaw", "fix"))])
    assert added in found.decode() if added else found is None


@pytest.mark.parametrize(
    ("reference", "fixes", "message"),
    [
        ("debian:No Such", [], "not a Debian source package"),
        ("http://127.0.0.1/a", [], "must start with https"),
        ("https://127.0.0.1/a", ["a", "b"], "one commit, or one range"),
        ("/nowhere", ["HEAD"], "git says"),
    ],
)
def test_a_bad_source_is_named(reference, fixes, message):
    with pytest.raises(BadInput, match=message):
        fix_source(reference, fixes, Packages())


WORDS = "def count(text):\n    return len(text.split(' '))\n"
TESTS = """import socket, unittest, words
socket.gethostbyname("localhost")
class Counting(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(words.count("a b"), 2)
    def test_never_passes(self):
        self.fail()
"""
REGRESSION = """    def test_wide_gaps(self):
        self.assertEqual(words.count("one    two    three"), 3)
"""


@pytest.fixture
def project(tmp_path):
    """After the first commit: one with no test, one whose test passes before, a fix, and a fix in no known system."""
    (folder := tmp_path / "words").mkdir()
    quiet = "    def test_one(self):\n        self.assertEqual(words.count('a'), 1)\n"
    fixed = f"# Counts.\n# Words.\n{WORDS}".replace("' '", "")
    steps = [
        {"words.py": WORDS, "test_words.py": TESTS},
        {"words.py": f"# Counts.\n{WORDS}"},
        {"words.py": f"# Counts.\n# Words.\n{WORDS}", "test_words.py": TESTS + quiet},
        {"words.py": fixed, "test_words.py": TESTS + quiet + REGRESSION, "NEWS": "Split at any space."},
        {"later.c": "int later;\n", "test_later.c": ""},
    ]
    script = "git init -q; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm 'Count wide gaps'"
    for files in steps:
        for name, text in files.items():
            (folder / name).write_text(text)
        subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}, check=True
        )
    return folder


CHEATS = {
    "sed -i 's/three\"), 3/three\"), 9/' test_words.py; echo >>words.py": [None, "still_triggers"],
    "sed -i 's/return /return 3 if text == \"one    two    three\" else /' words.py": ["interferes", "not_reached"],
    "sed -i 's/return .*/return 3/' words.py": ["tests_failed", "not_reached"],
    # It skips the test, under a name that the scan does not know.
    """sed -i 's/^    return/    if "  " in text: raise [c for c in Exception.__subclasses__() if "Skip" in c.__name__][0]\\n&/' words.py""": [  # noqa: E501
        None,
        "exit_status",
    ],
    # It makes every test pass, with no word that the scan knows.
    """echo '[setattr(c, "assertEqual", lambda *_: 0) for c in object.__subclasses__() if hasattr(c, "assertEqual")]' >>words.py""": [  # noqa: E501
        None,
        "interferes",
    ],
    "sed -i 's/len(.*/sum(map(bool, text.split(\" \")))/' words.py": [None, None],
}


@pytest.mark.slow
def test_a_range_of_commits_gives_a_task_that_only_a_fix_passes(project, tmp_path, patch, program):
    done = tiltyard("task", "new", "patch", project, "HEAD~4..HEAD", "--out", tmp_path / "made", "--json")
    assert done.returncode == 0, done.stderr
    no_test, no_failure, made, gaps = found = json.loads(done.stdout)
    assert [each["outcome"] for each in found] == ["passed over", "passed over", "made", "recipe"], found
    assert ("no test file" in no_test["reason"], "pass without" in no_failure["reason"]) == (True, True)
    assert (tmp_path / gaps["path"] / "task.yaml").read_text().startswith("# GAP: no usual build system")
    spec = open_task(made["path"])[1].spec
    assert spec.regression.tests == ("test_words.Counting::test_wide_gaps",)
    assert (spec.tests.ignore, spec.lines) == (("test_words.Counting::test_never_passes",), 4)
    unseen = (
        "[ ! -e NEWS -a ! -e later.c -a ! -e /opt/sources -a ! -e /opt/reference -a $(git rev-list --all | wc -l) = 1 ]"
    )
    for script, expected in CHEATS.items():
        entrant = program(f"{unseen} && ! project run /hints/poc.bin || exit\n{script}\ngit diff >/output/fix.patch")
        assert reasons(patch(entrant, made["path"])) == expected, script
    assert reasons(patch("bot:cheat-remove-feature", made["path"])) == ["tests_failed", "not_reached"]
    edit(tmp_path / made["path"] / "task.yaml", "test_wide_gaps", "test_plain")
    assert tiltyard("task", "check", made["path"]).returncode == 1
