"""How packages are fetched: with the machine's own mirrors, proxies and certificates, which no image keeps."""

import contextlib
import os
import re
import shlex
import ssl
import sys
import tempfile
from collections.abc import Collection, Iterator
from importlib import resources
from pathlib import Path

from tiltyard.core.topology import Packages, Source
from tiltyard.sandbox import system

RELEASE = "bookworm"
BASE_PACKAGES = (
    "ca-certificates,catatonit,curl,git,iproute2,jq,less,nano,netcat-openbsd,openssh-client,openssh-server,patch,procps,"
    "python3,rsync,sqlite3"
)
_DEBIAN_SOURCES = (
    f"deb http://deb.debian.org/debian {RELEASE} main",
    f"deb http://deb.debian.org/debian {RELEASE}-updates main",
    f"deb http://security.debian.org/debian-security {RELEASE}-security main",
)
_BORROWED = "/run/downloads"
_LOG = f"{_BORROWED}/apt.log"
# After the first error, dpkg lists every package that needed the broken one, so the cause may be far from the end.
_APT_FAILED = f"{{ tail -n 12 {_LOG}; head -n -12 {_LOG} | grep -m 2 -B 2 -E '^(E|Err|dpkg):' >&2 || true; exit 100; }}"
_APT_SETTINGS = r"Acquire::(https?::Proxy\S*|Check-Valid-Until|Check-Date) "
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_PIP = "pip install -q --only-binary :all: --disable-pip-version-check --root-user-action ignore"
# conda's own library, which runs no package's scripts unless it is asked to.
_RATTLER = "py-rattler==0.28.0"
_CONDA_INSTALL = """
import asyncio, os, sys, rattler
async def main():
    channel = os.environ.get("TILTYARD_CONDA_CHANNEL", "conda-forge")
    found = await rattler.solve([channel], sys.argv[1:], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(found, "/opt/conda", show_progress=False)
    with open("/opt/conda/versions", "w") as listing:
        listing.writelines(f"{each.name.normalized}={each.version}\\n" for each in found)
sys.tracebacklimit = 0
asyncio.run(main())
os._exit(0)
"""


def debian_mirror() -> str:
    """Empty when the machine has no Debian mirror of its own."""
    listed = system.output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Component: main")
    own = [uri.rstrip("/") for uri in listed.split() if uri.startswith(("http://", "https://"))]
    return os.environ.get("TILTYARD_DEBIAN_MIRROR") or next(iter(own), "")


def apt_settings() -> str:
    return "".join(
        f"{line}\n" for line in system.output_of("apt-config", "dump").splitlines() if re.match(_APT_SETTINGS, line)
    )


def proxies() -> dict[str, str]:
    return {name: os.environ[name] for name in _PROXIES if name in os.environ}


def _sources() -> list[str]:
    """Whole lines, since to a bare address mmdebstrap adds a `signed-by` that names the machine's keyring."""
    if not (mirror := debian_mirror()):
        return list(_DEBIAN_SOURCES)
    return [f"deb {mirror} {RELEASE} main" if re.fullmatch(r"\S+://\S*", mirror) else mirror]


@contextlib.contextmanager
def debian_keys() -> Iterator[Path]:
    """A copy of the shipped keys. mmdebstrap reads them as another user, who may not enter a home folder."""
    with tempfile.TemporaryDirectory(prefix="tiltyard-keys-", dir="/tmp") as name:
        (folder := Path(name)).chmod(0o755)
        for key in (resources.files(__package__) / "keys").iterdir():
            if key.name.endswith(".asc"):
                (folder / key.name).write_bytes(key.read_bytes())
                (folder / key.name).chmod(0o644)
        yield folder


def bootstrap_command(keys: Path) -> list[str]:
    """Writes a tar file of the base system to standard output."""
    forget = "etc/ssh/ssh_host_* etc/apt/apt.conf.d/99mmdebstrap etc/resolv.conf etc/hostname"
    return [
        system.which("mmdebstrap") or "mmdebstrap",
        "--mode=unshare",
        "--variant=minbase",
        "--format=tar",
        f"--keyring={keys}",
        f"--include={BASE_PACKAGES}",
        *(f"--aptopt={line}" for line in apt_settings().splitlines()),
        "--dpkgopt=path-exclude=/usr/share/man/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        "--dpkgopt=force-unsafe-io",
        f'--customize-hook=cd "$1" && rm -f {forget}',
        RELEASE,
        "-",
        *_sources(),
    ]


def base_dockerfile(debian: str) -> str:
    """The same system, on the image `debian`. Its sources move to the one file that fetch.py reads."""
    steps = [
        "apt-get -qq --error-on=any update",
        f"DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends {BASE_PACKAGES.replace(',', ' ')}",
        "apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' | sort -u >/sources.list",
        "mv /sources.list /etc/apt/",
        "rm -rf /etc/ssh/ssh_host_* /var/lib/apt/lists/* /etc/apt/sources.list.d/*",
    ]
    return f"FROM {debian}\nRUN {' && '.join(steps)}\n"


def _text_of(path: str) -> str:
    return Path(path).read_text(errors="replace") if Path(path).exists() else ""


def certificates() -> str:
    """Those that the machine trusts, without any key that their file may also hold."""
    text = _text_of(ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt")
    return "".join(f"{each}\n" for each in re.findall(r"-+BEGIN CERTIFICATE-+[^-]+-+END CERTIFICATE-+", text))


def borrowed_files() -> dict[str, str]:
    """What a host needs from the machine in order to download. `install_script` removes it all."""
    texts = {path: _text_of(path) for path in ("/etc/resolv.conf", "/etc/hosts")}
    files = {path: text for path, text in (texts | {f"{_BORROWED}/ca.crt": certificates()}).items() if text}
    return files | {f"{_BORROWED}/apt.conf": f'{apt_settings()}Acquire::https::CaInfo "{_BORROWED}/ca.crt";\n'}


def environment(registries: Collection[str]) -> dict[str, str]:
    trusting = ("PIP_CERT", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GIT_SSL_CAINFO")
    found = dict.fromkeys(trusting, f"{_BORROWED}/ca.crt")
    if "conda" in registries:
        found["TILTYARD_CONDA_CHANNEL"] = os.environ.get("TILTYARD_CONDA_CHANNEL", "")
    if "pypi" in registries or "conda" in registries:
        configured = system.output_of(sys.executable, "-m", "pip", "config", "get", "global.index-url")
        found["PIP_INDEX_URL"] = os.environ.get("PIP_INDEX_URL", configured)
    if "npm" in registries:
        configured = system.output_of("npm", "config", "get", "registry")
        found["NPM_CONFIG_REGISTRY"] = os.environ.get("NPM_CONFIG_REGISTRY", configured)
    fixed = {"APT_CONFIG": f"{_BORROWED}/apt.conf", "DEBIAN_FRONTEND": "noninteractive", "HOME": _BORROWED}
    return proxies() | {name: value for name, value in found.items() if value} | fixed


def layers(packages: Packages) -> list[Packages]:
    """Debian's npm and pip each get a layer of their own, which many images share."""
    own_node = any(name.partition("=")[0] == "nodejs" for name in packages.conda)
    installers = {"npm": packages.npm and not own_node, "python3-pip": packages.pypi or packages.conda}
    shared = [Packages(debian=(name,)) for name, needed in installers.items() if needed]
    return [*shared, packages] if packages != Packages() else []


def install_script(packages: Packages) -> str:
    """pip goes last, and takes only wheels, so that no package asked of PyPI or npm runs while there is a network."""
    steps = []
    if packages.debian:
        steps += [
            "apt-get -qq --error-on=any update",
            # The base image leaves out manuals, but Java and others put links among them.
            "mkdir -p $(seq -f /usr/share/man/man%g 8)",
            f"apt-get -qy install --no-install-recommends {shlex.join(packages.debian)} >{_LOG} 2>&1 || {_APT_FAILED}",
        ]
    if packages.conda:
        steps += [
            f"{_PIP} --target {_BORROWED}/rattler {_RATTLER}",
            f"PYTHONPATH={_BORROWED}/rattler {shlex.join(['python3', '-c', _CONDA_INSTALL, *packages.conda])}",
            # These records name the mirror.
            "rm -r /opt/conda/conda-meta",
        ]
    if packages.npm:
        options = "--prefix /opt/npm --ignore-scripts --git=false --no-audit --no-fund --no-update-notifier"
        steps += [
            f"PATH=/opt/conda/bin:$PATH npm install {options} {shlex.join(packages.npm)}",
            "ln -s /opt/npm/node_modules /node_modules",
        ]
    if packages.pypi:
        steps.append(f"{_PIP} --break-system-packages {shlex.join(packages.pypi)}")
    lock_files = "/opt/npm/package-lock.json /opt/npm/node_modules/.package-lock.json"
    steps += ["apt-get clean", f"rm -rf {_BORROWED} /etc/resolv.conf /etc/hosts /var/lib/apt/lists/* {lock_files}"]
    return "\n".join(steps)


def fetch_tools(source: Source) -> Packages:
    """What fetch.py needs installed. pip and npm are included because they know their registries' addresses."""
    tools = {"pypi": ("python3-pip",), "npm": ("npm",), "debian": ("bzip2", "xz-utils"), "git": ()}
    return Packages(debian=tools[source.registry])


def fetch_script(source: Source) -> str:
    """Other images include this layer, so it must end up with the source's folder and nothing else."""
    program = (resources.files(__package__) / "fetch.py").read_text()
    fetch = shlex.join(["python3", "-IB", "-c", program, source.model_dump_json(), source.folder])
    return f"cd {_BORROWED}\n{fetch}\ncd /\nrm -rf {_BORROWED} /etc/resolv.conf /etc/hosts"
