"""Runs in a building host that has a network: downloads one release's source and unpacks it, running none of it."""

import hashlib
import html
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

MAX_ARCHIVE = 512 << 20
_UNREACHABLE = r"Could not resolve|Failed to connect|Couldn't connect|Failed to fetch|ECONN|ENOTFOUND|EAI_AGAIN"
Wanted = dict[str, Any]


def call(*argv: str | Path, cwd: Path | None = None, required: bool = True) -> str | None:
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode == 0:
        return done.stdout
    said = (done.stderr + done.stdout).strip()[-600:]
    if re.search(_UNREACHABLE, said) and not re.search(r"Failed to fetch \S+ +404", said):
        sys.exit(f"its server cannot be reached: {said}")
    if required:
        sys.exit(f"{argv[0]} says: {said}")
    return None


def download(url: str) -> tuple[str, bytes]:
    """Returns the address that answered, too."""
    parts = urllib.parse.urlsplit(url)
    plain = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
    if parts.username:
        login = urllib.parse.unquote(parts.username), urllib.parse.unquote(parts.password or "")
        passwords.add_password(None, plain, *login, is_authenticated=True)
    try:
        with urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(passwords)).open(
            plain, timeout=120
        ) as reply:
            content = reply.read(MAX_ARCHIVE + 1)
            answered = url if reply.url == plain else reply.url
    except urllib.error.HTTPError as error:
        sys.exit(
            "the registry has no such package" if error.code == 404 else f"the registry cannot be reached: {error}"
        )
    except OSError as error:
        sys.exit(f"the registry cannot be reached: {error}")
    if len(content) > MAX_ARCHIVE:
        sys.exit(f"the archive is larger than {MAX_ARCHIVE >> 20} MiB")
    return answered, content


def pinned(wanted: Wanted, *files: Path) -> str:
    found = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    if wanted["pin"] not in (None, found):
        sys.exit(f"hash mismatch: the task pins sha256 {wanted['pin']}, and the download has sha256 {found}")
    return found


def unpack(packed: Path, tree: Path) -> None:
    (opened := tree.with_name("opened")).mkdir()
    if packed.suffix == ".zip":
        shutil.unpack_archive(packed, opened)
    else:
        call("tar", "-xf", packed, "--no-same-owner", "--no-same-permissions", "-C", opened)
    tops = list(opened.iterdir())
    (tops[0] if len(tops) == 1 and tops[0].is_dir() and not tops[0].is_symlink() else opened).rename(tree)
    shutil.rmtree(opened, ignore_errors=True)


def pypi(wanted: Wanted, tree: Path) -> str:
    """By the simple repository API, because `pip download` runs a source archive's build back end."""
    index = os.environ.get("PIP_INDEX_URL") or pkgutil.resolve_name("pip._internal.models.index:PyPI.simple_url")
    page, listing = download(f"{index.rstrip('/')}/{re.sub(r'[-_.]+', '-', wanted['name']).lower()}/")
    ending = rf"-{re.escape(wanted['version'])}(\.tar\.gz|\.zip)$"
    for link in re.findall(r"""href=["']([^"']+)""", listing.decode(errors="replace")):
        url = urllib.parse.urljoin(page, html.unescape(link))
        if found := re.search(ending, urllib.parse.urlsplit(url).path):
            (packed := Path(f"release{found[1]}")).write_bytes(download(url)[1])
            pin = pinned(wanted, packed)
            unpack(packed, tree)
            return pin
    sys.exit("the registry has no source archive of that version")


def npm(wanted: Wanted, tree: Path) -> str:
    options = ("--ignore-scripts", "--git=false", "--no-update-notifier", "--fetch-retries=1", "--loglevel=error")
    call("npm", "pack", *options, f"{wanted['name']}@{wanted['version']}")
    pin = pinned(wanted, packed := next(Path().glob("*.tgz")))
    unpack(packed, tree)
    return pin


def debian(wanted: Wanted, tree: Path) -> str:
    """Debian drops old revisions. So any revision of the release will do, and the pin covers only what is used."""
    here, name = Path.cwd(), wanted["name"]
    Path("sources.list").write_text(re.sub(r"(?m)^deb ", "deb-src ", Path("/etc/apt/sources.list").read_text()))
    Path("lists/partial").mkdir(parents=True)
    settings = [f"Dir::Etc::SourceList={here}/sources.list", f"Dir::State::Lists={here}/lists", f"Dir::Cache={here}"]
    apt = [f"-o{setting}" for setting in (*settings, "APT::Sandbox::User=root")]
    call("apt-get", *apt, "-qq", "--error-on=any", "update")
    listed = re.findall(
        r"(?m)^Version: (\S+)", call("apt-cache", *apt, "showsrc", "--only-source", name, required=False) or ""
    )
    release, _, revision = wanted["version"].partition("-")
    usable = [
        version
        for version in listed
        if release.rpartition(":")[2] in ("latest", version.rpartition(":")[2].partition("-")[0])
    ]
    if not usable:
        sys.exit(f"Debian has no source of that version. It has: {', '.join(listed) or 'no such source package'}")
    patched = revision or wanted["patches"] or wanted["history"]
    get = ["apt-get", *apt, "-qq", "source", "--only-source", "--download-only", *([] if patched else ["--tar-only"])]
    # A mirror can list a revision whose files it lacks.
    revisions = sorted(dict.fromkeys(reversed(usable)), key=lambda each: each != wanted["version"])
    for version in revisions:
        if call(*get, f"{name}={version}", required=version == revisions[-1]) is not None:
            break
        for partial in here.glob("*.tar.*"):
            partial.unlink()
    originals, additions = sorted(here.glob("*.orig.tar.*z*")), sorted(here.glob("*.debian.tar.*"))
    if not originals or (patched and not additions):
        sys.exit("the package is not an original archive with a series of patches")
    if additions:
        unpack(additions[0], here / "debian")
    if wanted["history"]:
        shutil.move(here / "debian", tree.with_name("debian"))
        unpack(originals[0], tree)
        return pinned(wanted, originals[0])
    series = here / "debian/patches/series"
    known = re.findall(r"(?m)^[^#\s]\S*", series.read_text()) if series.exists() else []
    if absent := set(wanted["patches"]) - set(known):
        sys.exit(f"{version} has no patch {min(absent)}. It has: {', '.join(known) or 'none'}")
    chosen = [series.parent / patch for patch in known if patch in (wanted["patches"] or (known if revision else ()))]
    pin = pinned(wanted, originals[0], *chosen)
    unpack(originals[0], tree)
    for patch in chosen:
        call("patch", "-p1", "--force", "--no-backup-if-mismatch", "-i", patch, cwd=tree)
    return pin


def git(wanted: Wanted, tree: Path) -> str:
    call("git", "init", "-q", "--bare", "--template=", tree)
    fetch = ["git", "-c", "protocol.allow=never", "-c", "protocol.https.allow=always", "fetch", "-q"]
    commit = "FETCH_HEAD"
    # A plain web server can give neither a shallow copy nor a commit by its hash.
    if (
        wanted["history"]
        or call(*fetch, "--depth=1", "--", wanted["name"], wanted["version"], cwd=tree, required=False) is None
    ):
        call(*fetch, "--", wanted["name"], "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", cwd=tree)
        commit = wanted["version"]
    found = call("git", "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}", cwd=tree, required=False)
    if not found:
        sys.exit("the repository has no such commit, branch or tag")
    return found.strip()


if __name__ == "__main__":
    request, folder = json.loads(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(parents=True)
    fetcher = {"pypi": pypi, "npm": npm, "debian": debian, "git": git}[request["registry"]]
    (folder / "pin").write_text(fetcher(request, folder / "tree"))
