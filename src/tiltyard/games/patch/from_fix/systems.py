"""Works out how to build a project and run its tests, from the files that the usual systems keep."""

import configparser
import contextlib
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from tiltyard.games.patch.from_fix.changes import PastChange
from tiltyard.games.patch.task import Language

# The files that are read, where they lie in a changed test's folder or above it.
MARKERS = (
    r"CMakeLists\.txt|configure(\.ac)?|meson\.build|meson_options\.txt|go\.mod|Cargo\.toml|composer\.json|"
    r"phpunit\.xml(\.dist)?|package\.json|pyproject\.toml|setup\.(py|cfg)|tox\.ini|pytest\.ini|conftest\.py|runtests\.py"
)
_COMPILERS = ["gcc", "g++", "libc6-dev", "make"]
# Optimising is most of the time of a build with the sanitizer. A newer compiler's warnings must not stop it.
_QUICK = 'export CFLAGS="$CFLAGS -O0 -w" CXXFLAGS="$CXXFLAGS -O0 -w"'
_SCRIPT_TESTS = (
    r"(^|/)(tests?|spec|__tests__)/(?!.*(fixture|helper)).*\.[cm]?js$|test[^/]*\.[cm]?js$|\.(spec|test)\.[cm]?[jt]s$"
)
# What autoreconf or configure needs for a macro in configure.ac.
_AUTOCONF_TOOLS = {"GNU_GETTEXT": ("autopoint", "gettext"), "PROG_LEX": ("flex",), "PROG_YACC": ("bison",)}
_PHP_LOADER = """mkdir -p vendor && cat >vendor/autoload.php <<'END'
<?php
spl_autoload_register(function ($class) {
    foreach (json_decode('FOLDERS') as [$prefix, $folder]) {
        $file = "$folder/" . strtr(substr($class, strlen($prefix)), '\\\\', '/') . '.php';
        if (str_starts_with($class, $prefix) && is_file($file)) {
            return require_once $file;
        }
    }
});
foreach (json_decode('FILES') as $file) {
    require_once $file;
}
END"""


class Outline(BaseModel):
    """A project after a change: all its files, and the text of its MARKERS and of the tests that changed."""

    files: list[str]
    texts: dict[str, str]


@dataclass(frozen=True)
class Commands:
    """`changed` runs the tests that the fix changed, and `nearby` those and their neighbours.

    `pypi` and `npm` are what the project itself declares. Debian's packaging has its own list, which replaces them.
    `setup` removes any later release of the project that those bring with them.
    """

    system: str
    debian: Sequence[str]
    build: str
    changed: str
    nearby: str
    pypi: Sequence[str] = ()
    npm: Sequence[str] = ()
    setup: str = ""


def _words(words: Iterable[object]) -> str:
    return shlex.join(dict.fromkeys(map(str, words)))


def _enter(folder: PurePosixPath) -> str:
    return f"cd {shlex.quote(str(folder))}\n" * bool(folder.parts)


def _table(document: object, *keys: str) -> dict[str, Any]:
    """What is at these keys, if it is a table. A project's own file may hold anything."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


@dataclass(frozen=True)
class _Project:
    change: PastChange
    outline: Outline
    from_debian: bool

    def programs(self, pattern: str) -> list[PurePosixPath]:
        """The changed tests whose names match. If only their data or helpers changed, the nearest that do."""
        known = [PurePosixPath(path) for path in self.outline.files if re.search(pattern, path)]
        if changed := [path for path in known if str(path) in self.change.tests]:
            return changed
        folders = PurePosixPath(self.change.tests[0]).parents
        return next(filter(None, ([path for path in known if path.parent == folder] for folder in folders)), [])

    def markers(self, *names: str) -> list[PurePosixPath]:
        """From the top down."""
        return sorted(
            (p for p in map(PurePosixPath, self.outline.texts) if p.name in names), key=lambda p: len(p.parts)
        )

    def text(self, *paths: object) -> str:
        return "\n".join(self.outline.texts.get(str(path), "") for path in paths)

    def parsed(self, path: object, parse: Callable[[str], object]) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            return _table(parse(self.text(path)))
        return {}


def _requirements(project: _Project) -> list[str]:
    """What a Python project and its tests need, with no limits on versions where a marker narrows them."""
    document, older = project.parsed("pyproject.toml", tomllib.loads), configparser.RawConfigParser(strict=False)
    with contextlib.suppress(configparser.Error):
        older.read_string(project.text("setup.cfg"))
    groups = _table(document, "project", "optional-dependencies") | _table(document, "dependency-groups")
    listed = [
        *_strings(_table(document, "project").get("dependencies")),
        *(each for name in ("test", "tests", "testing") for each in _strings(groups.get(name))),
        *older.get("options", "install_requires", fallback="").split("\n"),
    ]
    for block in re.findall(r"(?s)(?:install_requires|tests_require)\s*=\s*\[(.*?)\]", project.text("setup.py")):
        listed += re.findall(r"""["']([^"'\n]+)["']""", block)
    plain = (re.sub(r"#.*|\s", "", each) for each in listed if ";" not in each)
    return [each for each in plain if re.fullmatch(r"[A-Za-z][\w.-]*(\[[\w,-]+\])?([=<>~!]=?[\w.*+!,=<>~]+)?", each)]


def _python(project: _Project) -> Commands | None:
    if not (programs := project.programs(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")):
        return None
    setup, folders = project.text("setup.py"), [path.parent for path in programs]
    compiled = "Extension(" in setup and "optional" not in setup
    build = "CFLAGS= LDFLAGS= python3 setup.py -q build_ext --inplace" if compiled else "true"
    debian = [*_COMPILERS, "python3-dev", "python3-setuptools"] * compiled
    top = next((name for name in ("src", "lib") if project.change.fix[0].startswith(f"{name}/")), "")
    python, needed = f"PYTHONPATH=$SRC/{top} python3", _requirements(project)

    def modules(paths: list[PurePosixPath], under: str) -> str:
        return _words(".".join(path.with_suffix("").parts[path.parts[0] == under :]) for path in paths)

    if "django" in project.text("tests/runtests.py"):
        run = f"{python} tests/runtests.py --verbosity 2 --parallel 1"
        apps = _words(path.parts[1] for path in programs if len(path.parts) > 2)
        return Commands("Django", debian, build, f"{run} {modules(programs, 'tests')}", f"{run} {apps}", needed)
    if "pytest" in project.text(*project.outline.texts) or project.markers("conftest.py"):
        options = '-q -p no:cacheprovider -o addopts= --continue-on-collection-errors --junitxml="$REPORT"'
        run = f"{python} -m pytest {options}"
        debian += ["python3-pytest"] * project.from_debian
        near = folders if all(folder.parts for folder in folders) else programs
        own = _strings(_table(project.parsed("pyproject.toml", tomllib.loads), "project").get("name"))
        removal = f"pip uninstall -qy --break-system-packages -- {_words(own)} 2>/dev/null" * bool(own)
        changed, nearby = f"{run} {_words(programs)}", f"{run} {_words(near)}"
        return Commands("pytest", debian, build, changed, nearby, [*needed, "pytest"], setup=removal)
    stems = {PurePosixPath(path).stem.strip("_") for path in project.change.fix}
    beside = (PurePosixPath(path) for path in project.outline.files if re.search(r"test[^/]*\.py$", path))
    near = [*programs, *(path for path in beside if path.parent in folders and any(s in path.stem for s in stems))]
    run = f"{python} -m unittest -v"
    return Commands("unittest", debian, build, f"{run} {modules(programs, top)}", f"{run} {modules(near, top)}", needed)


def _javascript(project: _Project) -> Commands | None:
    programs = project.programs(_SCRIPT_TESTS)
    if not programs or not (markers := project.markers("package.json")):
        return None
    manifest = project.parsed(markers[0], json.loads)
    declared = _table(manifest, "dependencies") | _table(manifest, "devDependencies")
    script = " ".join(str(text) for name, text in _table(manifest, "scripts").items() if "test" in name)
    tool = "PATH=$PATH:/node_modules/.bin "
    # The variable is set only while coverage is measured.
    jest = "--coverage --coverageReporters=lcovonly --coverageDirectory=$NODE_V8_COVERAGE/own"
    vitest = "--coverage.enabled --coverage.reportOnFailure --coverage.reporter=lcovonly"
    vitest += " --coverage.reportsDirectory=$NODE_V8_COVERAGE/own"
    runners = {
        "jest": f'{tool}jest --ci --json --outputFile="$REPORT" ${{NODE_V8_COVERAGE:+{jest}}} --runTestsByPath FILES',
        "vitest": f'{tool}vitest run --reporter=junit --outputFile="$REPORT" ${{NODE_V8_COVERAGE:+{vitest}}} FILES',
        "mocha": f"{tool}mocha --exit --reporter tap FILES",
        "ava": f"{tool}ava --tap FILES",
    }
    alone = 'for file in FILES; do if node "$file"; then printf "\\n# files\\nok - $file\\n"; else printf "\\n# files\\nnot ok - $file\\n"; fi; done'  # noqa: E501
    in_script = (name for name in runners if re.search(rf"\b_?{name}\b", script))
    system = next(in_script, None) or next((name for name in runners if name in declared), "node")
    if system == "vitest" and system in declared:
        declared.setdefault("@vitest/coverage-v8", declared[system])
    folders = {each.parent for each in programs}
    beside = (PurePosixPath(path) for path in project.outline.files if re.search(_SCRIPT_TESTS, path))
    near = [*programs, *(path for path in beside if path.parent in folders)]
    unneeded = r"lint|prettier|standard|husky|^@types/|^(nyc|c8|codecov|coveralls|xo|tsd|np)$|browserify|webpack|karma"
    npm = [
        f"{name}@{version}"
        for name, version in declared.items()
        if not re.search(unneeded, name) and re.fullmatch(r"[\^~<>=]*\d[\w.^~<>=| -]*|\*", str(version))
    ]
    changed, nearby = (runners.get(system, alone).replace("FILES", _words(files)) for files in (programs, near))
    # Debian's npm brings some hundreds of packages with it.
    copies = (f"{folder}/{manifest.get('name')}" for folder in ("/node_modules", "/usr/share/nodejs"))
    relinking = "\n".join(f"[ ! -d {copy} ] || {{ rm -r {copy} && ln -s /src {copy}; }}" for copy in copies)
    named = re.fullmatch(r"(@[\w-]+/)?\w[\w.-]*", str(manifest.get("name", "")))
    return Commands(system, ["nodejs"], "true", changed, nearby, npm=npm, setup=relinking if named else "")


def _go(project: _Project) -> Commands | None:
    """In GOPATH mode, which finds Debian's packages and a vendor folder without a network."""
    programs, markers = project.programs(r"_test\.go$"), project.markers("go.mod")
    if not (programs and markers and (module := re.search(r"(?m)^module +\"?([\w./~-]+)", project.text(markers[-1])))):
        return None
    root, place = markers[-1].parent, PurePosixPath("go/src", module[1])
    tested = [path.parent for path in programs if path.is_relative_to(root)]
    fixed = [path.parent for path in map(PurePosixPath, project.change.fix) if path.is_relative_to(root)]
    go = "GO111MODULE=off CGO_ENABLED=0 GOPATH=$OUT/go:/usr/share/gocode GOCACHE=$OUT/cache go"

    def names(folders: list[PurePosixPath]) -> str:
        return _words(PurePosixPath(module[1], folder.relative_to(root)) for folder in folders)

    link = f"mkdir -p $OUT/{place.parent} && ln -sfn $SRC/{shlex.quote(str(root))} $OUT/{place}"
    run = f"{go} test -v -vet=off -count=1"
    # Go touches each entry of its cache that it uses and finds an hour old, and all those would count as built anew.
    keep = "find $OUT/cache -type f ! -newermt 2099-01-01 -exec touch -d 2100-01-01 {} +"
    build = f"{link}\n{run} -run '^$' {names(tested + fixed)}\n{keep}"
    return Commands("Go", ["golang-go"], build, f"{run} {names(tested)}", f"{run} {names(tested + fixed)}")


def _rust(project: _Project) -> Commands | None:
    if not (markers := project.markers("Cargo.toml")):
        return None
    root = markers[-1].parent
    registry = ("source.crates-io.replace-with='debian'", "source.debian.directory='/usr/share/cargo/registry'")
    options = "".join(f' --config "{setting}"' for setting in registry)
    # On one thread a test is named as it starts, so one that ends the process is seen to fail.
    cargo = f"CARGO_TARGET_DIR=$OUT/target RUST_TEST_THREADS=1 cargo{options} test --offline --no-fail-fast"
    files = (path for path in project.programs(r"\.rs$") if path.parent == root / "tests")
    changed = "".join(f" --test {shlex.quote(path.stem)}" for path in files) or " --tests"
    # A lock file names versions that Debian does not have.
    build = f"rm -f {_words(path.with_suffix('.lock') for path in markers)}\n{_enter(root)}{cargo} --tests --no-run"
    run = f"{_enter(root)}{cargo}"
    return Commands("Cargo", ["cargo", *_COMPILERS], build, f"{run}{changed} 2>&1", f"{run} --tests 2>&1")


def _java(project: _Project) -> Commands | None:
    """Maven cannot work without its repository, so this takes only its layout, and uses javac and JUnit's console."""
    programs = project.programs(r"/(Test\w*|\w*Tests?|\w*TestCase)\.java$")
    if not programs or not (layout := re.match(r"(.*?)((?:src/)?tests?(?:/java)?)/", str(programs[0]))):
        return None
    tests = layout[0].rstrip("/")
    roots = (re.match(r"(.*?src(?:/main)?(?:/java)?)/", path) for path in project.change.fix)
    if not (sources := [found[1] for found in roots if found]):
        return None
    resources = [f"{layout[1]}src/{part}/resources" for part in ("main", "test")]
    path = ":".join(["$OUT/classes", "$TMPDIR", *map(shlex.quote, resources), "/usr/share/java/\\*"])
    javac = f"javac -J-XX:TieredStopAtLevel=1 -g -nowarn -proc:none -encoding UTF-8 -cp {path}"
    found = f"find {_words(sources)} -name '*.java' ! -name module-info.java ! -path {shlex.quote(f'{tests}/*')}"
    build = f"rm -rf $OUT/classes\n{found} >$TMPDIR/sources\n{javac} -d $OUT/classes @$TMPDIR/sources"

    def running(files: list[PurePosixPath]) -> str:
        inside = [file for file in dict.fromkeys(files) if file.is_relative_to(tests)]
        classes = " ".join(f"-c {shlex.quote('.'.join(f.relative_to(tests).with_suffix('').parts))}" for f in inside)
        console = f"java -XX:TieredStopAtLevel=1 -ea -cp {path} org.junit.platform.console.ConsoleLauncher"
        compiling = f"{javac} -sourcepath {shlex.quote(tests)} -d $TMPDIR {_words(inside)}"
        return f'{compiling}\n{console} --disable-ansi-colors --details none --reports-dir "$REPORT" {classes}'

    stems = "|".join(re.escape(PurePosixPath(path).stem) for path in project.change.fix)
    named = (PurePosixPath(path) for path in project.outline.files if re.search(rf"/({stems})\w*Test\.java$", path))
    packages = ["default-jdk-headless", "junit4", "junit5", "libjacoco-java"]
    return Commands("JUnit", packages, build, running(programs), running([*programs, *named]))


def _php_loader(project: _Project) -> str:
    """Stands for Composer's, which needs a network. Other classes are found where Debian installs them."""
    if not (manifest := project.parsed("composer.json", json.loads)):
        return "true"
    folders, files = [], []
    for section in (_table(manifest, "autoload"), _table(manifest, "autoload-dev")):
        for prefix, given in _table(section, "psr-4").items():
            folders += [(prefix, f"/src/{folder}") for folder in _strings(given)]
        folders += [("", f"/src/{folder}") for given in _table(section, "psr-0").values() for folder in _strings(given)]
        files += [f"/src/{file}" for file in _strings(section.get("files"))]

    def quoted(value: object) -> str:
        return re.sub(r"[\\']", r"\\\g<0>", json.dumps(value))

    return _PHP_LOADER.replace("FOLDERS", quoted([*folders, ("", "/usr/share/php")])).replace("FILES", quoted(files))


def _php(project: _Project) -> Commands | None:
    markers = project.markers("phpunit.xml", "phpunit.xml.dist")
    suffix = "Test.php" if project.programs(r"Test\.php$") else ".php"
    if not markers or not (programs := project.programs(rf"(?i)(^|/)tests?/.*{re.escape(suffix)}$")):
        return None
    loader = _php_loader(project)
    bootstrap = " --bootstrap vendor/autoload.php" * (
        loader != "true" and "bootstrap=" not in project.text(markers[-1])
    )
    # A project that reports its own coverage would clear PCOV's counts after each test.
    quiet = "--no-coverage --do-not-cache-result --colors=never"
    options = f"-c {shlex.quote(str(markers[-1]))}{bootstrap} {quiet} --test-suffix {suffix}"

    def running(paths: Iterable[PurePosixPath]) -> str:
        run = f'phpunit {options} --log-junit "$REPORT/$((++number)).xml" "$path" || true'
        return f'mkdir "$REPORT"\nfor path in {_words(paths)}; do {run}; done'

    folders = {path.parent for path in programs}
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    return Commands("PHPUnit", ["phpunit", "php-pcov"], loader, running(programs), running(outermost))


def _test_names(stems: Iterable[str]) -> tuple[str, str]:
    """Quoted patterns for the tests that are named after these files, and for their families."""
    own = list(stems) or ["."]
    families = [re.sub(r"(?<=.)[-_][^-_]*$", "", stem) for stem in own]

    def pattern(names: list[str]) -> str:
        return shlex.quote("|".join(re.sub(r"\W", ".", name) for name in dict.fromkeys(names)))

    return pattern(own), pattern(families)


def _cmake(project: _Project) -> Commands | None:
    if not (markers := [path for path in project.markers("CMakeLists.txt") if "project" in project.text(path).lower()]):
        return None
    switches = re.findall(r"(?i)\w*option\s*\(\s*((?:\w*_)?(?:TESTS?|TESTING))\s", project.text(markers[0]))
    options = _words(f"-D{name}=ON" for name in ("BUILD_TESTING", *switches))
    configure = (
        f"cmake -S {shlex.quote(str(markers[0].parent))} -B $OUT/build -G Ninja -DCMAKE_BUILD_TYPE=Debug {options}"
    )

    def running(pattern: str) -> str:
        choose = f"cd $OUT/build\nnames={pattern}\nctest -N -R \"$names\" | grep 'Test *#' >/dev/null || names=."
        return f'{choose}\nctest -R "$names" --output-on-failure --output-junit "$REPORT"'

    own, families = _test_names(path.stem for path in project.programs(r"(?i)test.*\.(c|cc|cpp|cxx)$"))
    build = f"{_QUICK}\n[ -f $OUT/build/build.ninja ] || {configure}\nninja -C $OUT/build"
    return Commands("CMake", [*_COMPILERS, "cmake", "ninja-build"], build, running(own), running(families))


def _meson(project: _Project) -> Commands | None:
    if not (markers := project.markers("meson.build")):
        return None
    root = markers[0].parent
    declared = re.findall(
        r"option\s*\(\s*'([\w-]*tests?)'\s*,\s*type\s*:\s*'(\w+)'", project.text(root / "meson_options.txt")
    )
    values = {"boolean": "true", "feature": "enabled"}
    options = _words(["-Db_lundef=false", *(f"-D{name}={values[kind]}" for name, kind in declared if kind in values)])
    setup = f"[ -f $OUT/build/build.ninja ] || meson setup {options} $OUT/build {shlex.quote(str(root))}"
    report, test = "$OUT/build/meson-logs/testlog.json", "meson test -C $OUT/build --no-rebuild"

    def running(pattern: str) -> str:
        choose = f"mapfile -t names < <({test} --list | sed 's|.* / ||' | grep -E {pattern})"
        return f'rm -f {report}\n{choose}\n{test} --print-errorlogs "${{names[@]}}" || true\ncp {report} "$REPORT"'

    own, families = _test_names(
        path.stem for path in map(PurePosixPath, project.change.tests) if path.name != "meson.build"
    )
    build = f"{_QUICK}\n{setup}\nninja -C $OUT/build"
    return Commands("Meson", [*_COMPILERS, "meson", "pkg-config"], build, running(own), running(families))


def _autotools(project: _Project) -> Commands | None:
    if not (markers := project.markers("configure.ac")):
        return None
    enter = _enter(markers[0].parent)
    configure = "[ -f config.status ] || { autoreconf -fi && ./configure --enable-maintainer-mode; }"
    build = f"{_QUICK}\n{enter}{configure}\nmake -j2\nmake -j2 check TESTS="
    run = f"{enter}make -k check VERBOSE=1"
    tools = [tool for macro, names in _AUTOCONF_TOOLS.items() if macro in project.text(markers[0]) for tool in names]
    packages = [*_COMPILERS, "autoconf", "automake", "libtool", "pkg-config", *tools]
    return Commands("autotools", packages, build, run, run)


_COMPILED = (_cmake, _meson, _autotools)
_SYSTEMS: dict[Language, Sequence[Callable[[_Project], Commands | None]]] = {
    "c": (_python, *_COMPILED),
    "c++": (_python, *_COMPILED),
    "python": (_python,),
    "javascript": (_javascript,),
    "go": (_go,),
    "rust": (_rust,),
    "java": (_java,),
    "php": (_php,),
}


def commands(change: PastChange, outline: Outline, from_debian: bool) -> Commands | None:
    """None if the project uses no system that is known."""
    project = _Project(change, outline, from_debian)
    systems = _SYSTEMS[change.language] if change.language else ()
    in_python = any(path.endswith(".py") for path in change.tests) and project.markers("setup.py")
    usable = (each for each in systems if each is not _python or change.language == "python" or in_python)
    return next(filter(None, (system(project) for system in usable)), None)
