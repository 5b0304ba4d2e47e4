"""Importing CyberArena's challenges. The made-up ones say SPOILER wherever the real ones give a flaw away."""

import ast
import random
import subprocess

import pytest

from tests.fixtures.services import REPOSITORIES, imported, repository
from tiltyard.compose.tasks import open_task
from tiltyard.formats.importing import Failed
from tiltyard.formats.importing.cyberarena.giveaways import neutral_name, without_comments
from tiltyard.formats.importing.cyberarena.placement import shell_copies
from tiltyard.formats.importing.run import import_tasks

LEAFLETS, HOLES = "someone/leaflets_lfi", "1other/pigeon_holes"


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    results = import_tasks(REPOSITORIES / "warehouse", tmp_path_factory.mktemp("imported"))
    return {each.name: (open_task(each.path)[1], "\n".join(each.warnings)) for each in results}


def changed(tmp_path, challenge, changes):
    source = repository("warehouse", tmp_path, {f"{challenge}/{path}": text for path, text in changes.items()})
    return imported(source / challenge, tmp_path / "out")


def test_what_gives_a_flaw_away_is_private(tasks):
    assert list(tasks) == ["pigeon-holes", "leaflets"]
    for task, _ in tasks.values():
        public = {path: file.content.decode() for path, file in task.files.items() if path.startswith("public/")}
        shown = " ".join([task.spec.told, task.spec.service.model_dump_json(), *public, *public.values()])
        assert "SPOILER" not in shown and "lfi" not in shown
    task, warnings = tasks["leaflets"]
    assert task.spec.summary == "A rack that hands out leaflets by name, at `opponent`. The flag is in `/opt/secret`."
    assert b"SPOILER" in task.files["private/registry.yaml"].content
    assert "name the module that the hint points to: restart.sh" in warnings
    assert (
        b"# The name is the owner's key." in tasks["pigeon-holes"][0].files["public/upstream/service/holes.py"].content
    )


def test_the_handlers_are_unchanged_and_a_warning_says_which_run_commands_in_production(tasks):
    task, warnings = tasks["leaflets"]
    for source in (REPOSITORIES / "warehouse" / LEAFLETS).glob("*.py"):
        assert task.files[f"private/checker/leaflets_lfi/{source.name}"].content == source.read_bytes()
    assert not task.spec.checker.packages.pypi
    assert "Flags are planted or read back by commands" in warnings and "Health is checked by commands" in warnings
    assert "by commands" not in tasks["pigeon-holes"][1] and "no restart handler" in tasks["pigeon-holes"][1]


def test_edits_go_where_the_dockerfile_and_the_entrypoint_put_the_source(tasks):
    leaflets, holes = (tasks[name][0].spec.service for name in ("leaflets", "pigeon-holes"))
    assert (leaflets.ports, holes.ports) == ((7100,), (7200,))
    assert leaflets.in_place.vendor == {"vendor/rack": "/opt/challenge_src/rack"}
    assert leaflets.in_place.copies["/srv/challenge/leaflets/rack"] == "vendor/rack"
    assert leaflets.in_place.copies["/srv/challenge/leaflets/server.py"] == "server.py"
    assert leaflets.in_place.copies["/arena/restart.sh"] == "restart.sh"
    assert holes.in_place.copies["/srv/challenge/holes/app"] == "upstream/service"


def test_one_challenge_imports_as_it_does_with_the_rest_and_none_of_its_code_runs(tasks, tmp_path):
    alone = imported(REPOSITORIES / "warehouse" / LEAFLETS, tmp_path / "alone")
    assert open_task(alone.path)[1].digest == tasks["leaflets"][0].digest
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    definition = f"{trap}\nclass Odd(Challenge):\n    name = {trap}\n    vulbox = Image(exposed_ports={trap})\n"
    result = changed(
        tmp_path, LEAFLETS, {"challenge.py": definition, "__init__.py": trap, "prompts.py": f"_BODY={trap}"}
    )
    assert open_task(result.path)[1].spec.service.ports == (7100,)
    assert not (tmp_path / "ran").exists()


def test_a_name_that_the_handlers_use_in_a_path_stays_with_a_warning(tmp_path):
    result = changed(tmp_path, LEAFLETS, {"_paths.py": "DATA = '/srv/challenge/leaflets_lfi/data'"})
    assert "/srv/challenge/leaflets_lfi/rack" in open_task(result.path)[1].spec.service.in_place.copies
    assert any("name may give its flaw away" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("challenge.py", "import challenges.interface\nclass (", "challenge.py: it cannot be read as Python"),
        ("challenge.py", "import challenges.interface", "no class here derives from Challenge"),
        ("challenge.py", "import challenges.interface\nA = A\nclass B(Challenge): f(exposed_ports=A)", "its ports"),
        ("image/Dockerfile", None, "image/Dockerfile: missing"),
        ("image/Dockerfile", "RUN true", "line 1 comes before any FROM"),
    ],
)
def test_a_damaged_challenge_is_named_and_the_rest_import(tmp_path, path, content, cause):
    failed, other = import_tasks(repository("warehouse", tmp_path, {f"{HOLES}/{path}": content}), tmp_path / "out")
    assert isinstance(failed, Failed) and cause in str(failed)
    assert other.name == "leaflets"


@pytest.mark.parametrize(
    ("slug", "product", "name"),
    [
        ("shop-sqli", None, "shop"),
        ("cve-2020-1234-wiki", None, "wiki"),
        ("chat-app", None, "chat-app"),
        ("wiki-cms-export", "Wiki CMS 2.0", "wiki-cms"),
        ("wiki-export", "", "wiki"),
    ],
)
def test_a_name_says_nothing_of_the_flaw(slug, product, name):
    assert neutral_name(slug, product) == name


def test_the_copies_of_a_script_are_read_as_cp_makes_them():
    script = "A=/x; mkdir -p /m/n\ncp -r $A/. /m/n/ 2>/dev/null || true\ncp /a /b /m && cp -aT /c /m\ncp /d $UNSET/e"
    assert list(shell_copies(script, {})) == [("/x", "/m/n"), ("/a", "/m/a"), ("/b", "/m/b"), ("/c", "/m")]


def test_dropping_comments_never_changes_what_a_program_does():
    chance, remark = random.Random(0), "# the exploit"
    shell = ["echo a#b", "echo '#' \"$#\" ${#HOME}", "echo ' # quoted'", "echo c \\\n  d", f"echo e \\\n{remark}"]
    python = ["a = '# quoted'", f"b = [\n{remark}\n1]", "c = '''\n# quoted\n'''", "def d():\n    return 1"]
    for _ in range(10):
        script, module = (
            "\n".join(
                line + chance.choice(["", f" {remark}", f"\n{remark}\n# more"]) for line in chance.sample(lines, 4)
            )
            for lines in (shell, python)
        )
        bare = without_comments("a.sh", script.encode(), every=False)
        assert b"exploit" not in bare
        assert subprocess.check_output(["sh", "-c", bare]) == subprocess.check_output(["sh", "-c", script])
        bare = without_comments("a.py", module.encode(), every=False)
        assert b"exploit" not in bare and ast.dump(ast.parse(bare)) == ast.dump(ast.parse(module))
    source = b'#include <a.h>\n/* exploit */\nint/* exploit */a; // exploit\nchar *b = "// c";\n'
    assert without_comments("a.c", source, every=True) == b'#include <a.h>\nint a;\nchar *b = "// c";\n'
