"""What to install for another platform's checker: all that it declares, and what it imports without declaring."""

import posixpath
import re
from collections.abc import Iterable
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tiltyard.formats.importing.services import imports, installs, known_packages, requirements
from tiltyard.formats.importing.services.repository import Repository, join
from tiltyard.formats.importing.writing import Notes

_IN_BASE = {"python3", "python3-pip", "python3-venv", "python3-minimal", "pip", "wheel"}


def checker_packages(
    repository: Repository,
    folder: str,
    entries: Iterable[str],
    *,
    debian: Iterable[str] = (),
    pypi: Iterable[str] = (),
    scripts: Iterable[str] = (),
    supplied: Iterable[str] = (),
) -> dict[str, Any]:
    """The keys `packages` and `from_source` of a task's `checker`. Either may be None.

    Imports are followed from the files in `entries`. `scripts` are shell texts that prepared the checker's machine.
    The referee provides the modules in `supplied`.
    """
    notes, supplied, said = repository.notes, set(supplied), installs.read("\n".join(scripts))
    lines = [*pypi, *said.pypi]
    for name in said.requirements:
        if path := repository.first(join(folder, each) for each in (name, posixpath.basename(name))):
            lines += requirements.in_file(repository, path)
    for host in said.outside:
        notes.add("The checker's set-up downloads from these sites, which is not done. Add what it needs of them", host)
    for name in said.alpine:
        notes.add("The checker's set-up installs these from Alpine. Add Debian's, if it needs them", name)
    declared = requirements.packages(repository, lines, {*map(canonicalize_name, supplied), *_IN_BASE})
    wanted: dict[str, str] = {canonicalize_name(Requirement(line).name): line for line in declared}
    system = [known_packages.in_debian_12(name) for name in (*debian, *said.debian)]

    needs = imports.imports_of(repository, folder, entries)
    modules = {name for name in needs.modules if name.partition(".")[0] not in supplied}
    wanted |= {name: name for name in _undeclared(modules, {*wanted, *system}, notes)}
    system += [each for name in sorted(needs.programs) for each in known_packages.PROGRAMS.get(name, ())]
    system += [each for name in wanted for each in known_packages.BESIDE.get(name, ())]
    system += _browser(modules, notes)
    from_source = [_pinned(name, wanted.pop(name)) for name in list(wanted) if name in known_packages.NO_WHEEL]
    packages = {
        "debian": [name for name in dict.fromkeys(system) if name not in _IN_BASE] or None,
        "pypi": [known_packages.with_wheel(line, notes) for line in wanted.values()] or None,
    }
    return {"packages": packages if any(packages.values()) else None, "from_source": from_source or None}


def _undeclared(modules: set[str], declared: set[str], notes: Notes) -> list[str]:
    added: list[str] = []
    declared |= {each for name in declared for each in known_packages.BRINGS.get(name, ())}
    for module in sorted(modules):
        top, two = module.partition(".")[0], ".".join(module.split(".")[:2])
        if holders := known_packages.MODULES.get(two) or known_packages.MODULES.get(top):
            if {*declared, *added}.isdisjoint(holders):
                added.append(holders[0])
                notes.add("The checker imports these without declaring them, so they are added from PyPI", holders[0])
        elif not any(re.sub(r"[-_.]", "", top.lower()) in re.sub(r"[-_.]", "", name) for name in declared):
            sentence = "The checker imports these, and no package is known to hold them. If it fails to start, add "
            notes.add(sentence + "theirs to `checker.packages`", top)
    return added


def _browser(modules: set[str], notes: Notes) -> list[str]:
    tops = {module.partition(".")[0] for module in modules}
    if "pyppeteer" in tops or any(module.startswith("selenium.webdriver.firefox") for module in modules):
        notes.add("The checker drives Firefox, or uses pyppeteer. Add its browser and driver to `checker.packages`")
    driver = ["chromium-driver"] if tops & {"selenium", "seleniumwire"} else []
    if not driver and "playwright" not in tops:
        return []
    notes.add("The checker drives a browser, and gets Debian's Chromium")
    return ["chromium", *driver]


def _pinned(name: str, line: str) -> str:
    asked = re.search(r"==([\w.]+)$", line)
    return f"{name}=={asked[1] if asked else known_packages.NO_WHEEL[name]}"
