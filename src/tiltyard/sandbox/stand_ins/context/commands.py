#!/usr/bin/python3 -I
"""Other systems' commands for packages and users, carried out with Debian 12's. A link's name says which."""

import argparse
import os
import re
import subprocess
import sys

LINK_PYTHON, OWN_PYTHON = "/usr/local/libexec/link-python", "/opt/conda/bin/python"
# A pattern of another release's or Alpine's name, and Debian 12's names for it.
RENAMED = {
    r"sqlite": "sqlite3",
    r"netcat": "netcat-openbsd",
    r"nmap|nmap-ncat": "nmap ncat",
    r"mysql-(server|client)": r"mariadb-\1",
    r"libmysqlclient-dev|mariadb-(connector-c-)?dev": "default-libmysqlclient-dev",
    r"openjdk-?\d+(-jre|-jdk)?(-headless)?": "default-jdk-headless",
    r"postgresql-?\d+(-client)?": r"postgresql\1",
    r"php[\d.]+(-.+)?": r"php\1",
    r"python3\.\d+(-.+)?": r"python3\1",
    r"libssl1\.1|libssl3t64": "libssl3",
}
FROM_ALPINE = {
    r"build-base|alpine-sdk": "build-essential",
    r"musl-dev|libc-dev": "libc6-dev",
    r"linux-headers": "linux-libc-dev",
    r"openssl-dev": "libssl-dev",
    r"postgresql\d*-dev": "libpq-dev",
    r"sqlite-dev": "libsqlite3-dev",
    r"zlib-dev": "zlib1g-dev",
    r"py3?-(.+)": r"python3-\1",
    r"python3": "python3-venv",
    r"openssh": "openssh-server",
    r"redis": "redis-server",
    r"go": "golang",
    r"su-exec|gosu|shadow|musl|gcompat|libc6-compat|libgcc|libstdc\+\+|sqlite-libs|busybox-extras": "",
}


def call(*argv: str) -> None:
    if status := subprocess.call(argv, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}):
        sys.exit(status)


def renamed(name: str, table: dict[str, str]) -> list[str]:
    """A version is dropped, since it would be another system's."""
    name = re.split(r"[=<>~@]", name)[0]
    return next((found.expand(new) for old, new in table.items() if (found := re.fullmatch(old, name))), name).split()


def known() -> set[str]:
    call("/usr/bin/apt-get", "-qq", "update")
    return set(subprocess.check_output(["apt-cache", "pkgnames"], text=True).split())


def install(names: list[str]) -> None:
    call("/usr/bin/apt-get", "-qq", "install", "--no-install-recommends", *names)
    call("/usr/bin/apt-get", "clean")


def apt(arguments: list[str]) -> None:
    if "install" in arguments:
        start = arguments.index("install") + 1
        words = [[word] if re.search(r"^[-.]|::|/", word) else renamed(word, RENAMED) for word in arguments[start:]]
        arguments = [*arguments[:start], *(word for each in words for word in each)]
        tools = {"python3-pip", "python3-dev", "python3-venv", "python3-setuptools", "python3-wheel"}
        libraries = {name for name in arguments if name.startswith("python3-")} - tools
        # Debian's libraries are for its own Python. Without them, pip can have the one that the release had.
        if "python3-pip" in arguments and not libraries and os.path.exists(OWN_PYTHON):
            call(LINK_PYTHON, OWN_PYTHON)
            arguments = [word for word in arguments if word not in tools]
            arguments += [] if "--no-install-recommends" in arguments else ["gcc", "libc6-dev", "make"]
    call("/usr/bin/apt-get", *arguments)


def apk(arguments: list[str]) -> None:
    """Only `add` does anything."""
    parser = argparse.ArgumentParser("apk", allow_abbrev=False)
    for options in (("-t", "--virtual"), ("-X", "--repository")):
        parser.add_argument(*options)
    words = [word for word in parser.parse_known_args(arguments)[1] if not word.startswith("-")]
    if words[:1] != ["add"] or not (names := [n for word in words[1:] for n in renamed(word, FROM_ALPINE | RENAMED)]):
        return
    there = known()
    chosen = [next((each for each in (name, f"lib{name}") if each in there), "") for name in names]
    if missing := [name for name, found in zip(names, chosen, strict=True) if not found]:
        sys.exit(f"This stand-in for Alpine is Debian 12, which has no package named like {', '.join(missing)}.")
    install(chosen)
    # Debian's own Python refuses `ensurepip`.
    if "python3-venv" in chosen and not os.path.exists("/usr/local/pyvenv.cfg"):
        call(LINK_PYTHON, "/usr/bin/python3")


def adduser(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("adduser", add_help=False)
    for names in ("-h --home", "-g --gecos", "-s --shell", "-G --ingroup", "-u --uid"):
        parser.add_argument(*names.split())
    for names in ("-S --system", "-D --disabled-password", "-H --no-create-home"):
        parser.add_argument(*names.split(), action="store_true")
    parser.add_argument("name")
    parser.add_argument("group", nargs="?")
    given = parser.parse_intermixed_args(arguments)
    if given.group:
        return call("usermod", "-aG", given.group, given.name)
    group = given.ingroup or ("nogroup" if given.system else "")
    shell = given.shell or ("/sbin/nologin" if given.system else "/bin/sh")
    options = [*(["-g", group] if group else ["-U"]), *(["-o", "-u", given.uid] if given.uid else [])]
    options += ["-M" if given.no_create_home else "-m", "-d", given.home or f"/home/{given.name}", "-s", shell]
    return call("useradd", *options, *["-r"] * given.system, given.name)


def addgroup(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("addgroup")
    parser.add_argument("-g", "--gid")
    parser.add_argument("-S", "--system", action="store_true")
    parser.add_argument("names", nargs="+")
    given = parser.parse_intermixed_args(arguments)
    if len(given.names) > 1:
        return call("usermod", "-aG", given.names[1], given.names[0])
    return call("groupadd", "-f", *["-r"] * given.system, *(["-o", "-g", given.gid] if given.gid else []), *given.names)


def php_extensions(arguments: list[str]) -> None:
    loaded = subprocess.check_output(["php", "-m"], text=True).lower().split()
    names = [word for word in arguments if re.fullmatch(r"[a-z]\w+", word) and word not in loaded]
    packages = {"php-" + name.removeprefix("pdo_").replace("mysqli", "mysql") for name in names}
    if missing := packages and packages - known():
        sys.exit(f"This stand-in for php has Debian 12's extensions, and there is no {', '.join(sorted(missing))}.")
    if packages:
        install(sorted(packages))


if __name__ == "__main__":
    commands = {"apt": apt, "apt-get": apt, "apk": apk, "adduser": adduser, "addgroup": addgroup}
    # Debian's extensions come configured and enabled.
    if command := (commands | {"docker-php-ext-install": php_extensions}).get(os.path.basename(sys.argv[0])):
        command(sys.argv[1:])
