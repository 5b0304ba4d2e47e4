"""Which package holds which module or program. A name is never guessed, since anyone may have taken it on PyPI."""

import re

from packaging.utils import canonicalize_name
from packaging.version import Version

from tiltyard.formats.importing.writing import Notes

_SAME_NAME = """
aiofiles aiohttp aioquic anyio asyncpg asyncssh attrs bcrypt bitstring brotli capstone cbor2 certifi cffi chardet
click colorama construct crcmod cryptography dateparser django docopt ecdsa ed25519 emoji enochecker3 enochecker_core
essential_generators exrex faker fastapi flask flask_login fpdf gevent gmpy2 gunicorn h2 html5lib httpx hypothesis
idna imageio jinja2 jsonschema jwcrypto lorem lxml lz4 markdown matplotlib mido mimesis motor msgpack names nclib
networkx numpy openpyxl orjson packaging pandas paramiko passlib pexpect piexif playwright protobuf psutil psycopg
pyaes pydantic pydub pyipp pymongo pymysql pyotp pyparsing pypdf pyqrcode pytz pyzbar qrcode redis regex reportlab
requests requests_toolbelt rich rsa scapy scipy selenium setuptools simplejson six soundfile sqlalchemy starlette
sympy telnetlib3 tenacity timeout_decorator toml tqdm twofish typing_extensions unicorn unidecode urllib3 uvicorn
websockets werkzeug wonderwords xmltodict zstandard
"""
# The first is the one to install. The rest, from PyPI or Debian, hold the module too.
MODULES = {name: (name.replace("_", "-"), f"python3-{name.replace('_', '-')}") for name in _SAME_NAME.split()} | {
    "attr": ("attrs", "python3-attr"),
    "bs4": ("beautifulsoup4", "bs4", "python3-bs4"),
    "bson": ("pymongo", "bson", "python3-bson"),
    "Crypto": ("pycryptodome", "pycrypto"),
    "Cryptodome": ("pycryptodomex", "python3-pycryptodome"),
    "CryptoPlus": ("pycryptoplus",),
    "cv2": ("opencv-python-headless", "opencv-python", "opencv-contrib-python", "python3-opencv"),
    "dateutil": ("python-dateutil", "python3-dateutil"),
    "dns": ("dnspython", "python3-dnspython"),
    "docx": ("python-docx", "python3-docx"),
    "dotenv": ("python-dotenv", "python3-dotenv"),
    "elftools": ("pyelftools", "python3-pyelftools"),
    "fitz": ("pymupdf", "python3-fitz"),
    "fpdf": ("fpdf", "fpdf2"),
    "git": ("gitpython", "python3-git"),
    "google.protobuf": ("protobuf", "python3-protobuf"),
    "grpc": ("grpcio", "python3-grpcio"),
    "jose": ("python-jose", "python3-jose"),
    "jwt": ("pyjwt", "jwt", "python3-jwt"),
    "nacl": ("pynacl", "python3-nacl"),
    "OpenSSL": ("pyopenssl", "python3-openssl"),
    "paho": ("paho-mqtt", "python3-paho-mqtt"),
    "PIL": ("pillow", "python3-pil", "python3-pillow"),
    "pkg_resources": ("setuptools", "python3-pkg-resources", "python3-setuptools"),
    "png": ("pypng", "python3-png"),
    "psycopg2": ("psycopg2-binary", "psycopg2", "python3-psycopg2"),
    "pwn": ("pwntools", "pwn", "python3-pwntools"),
    "pwnlib": ("pwntools", "pwn", "python3-pwntools"),
    "PyPDF2": ("pypdf2", "python3-pypdf2"),
    "seleniumwire": ("selenium-wire",),
    "serial": ("pyserial", "python3-serial"),
    "skimage": ("scikit-image", "python3-skimage"),
    "sklearn": ("scikit-learn", "python3-sklearn"),
    "socketio": ("python-socketio", "python3-socketio"),
    "socks": ("pysocks", "python3-socks"),
    "websocket": ("websocket-client", "python3-websocket"),
    "yaml": ("pyyaml", "python3-yaml"),
    "z3": ("z3-solver", "python3-z3"),
    "zmq": ("pyzmq", "python3-zmq"),
}

# What comes with a package, of those that checkers also import themselves.
BRINGS = {
    "enochecker3": ("enochecker-core", "fastapi", "httpx", "motor", "pydantic", "pymongo", "starlette"),
    "flask": ("jinja2", "werkzeug"),
    "python3-requests": ("urllib3",),
    "requests": ("urllib3",),
}

_COMPILER = ("gcc", "libc6-dev", "python3-dev")
# PyPI packages that have no wheel, each with its last release.
NO_WHEEL = {
    "crcmod": "1.7",
    "docopt": "0.6.2",
    "ed25519": "1.5",
    "fpdf": "1.7.2",
    "names": "0.3.0",
    "pyaes": "1.6.1",
    "pyqrcode": "1.2.1",
    "timeout-decorator": "0.5.0",
    "twofish": "0.3.0",
}
# Compiled packages, each with a release from which on it has wheels for Python 3.11.
FIRST_WHEEL = {
    "aiohttp": "3.8.3",
    "cffi": "1.15.1",
    "gmpy2": "2.1.4",
    "lxml": "4.9.2",
    "markupsafe": "2.1.2",
    "numpy": "1.23.2",
    "pillow": "9.2.0",
    "psycopg2-binary": "2.9.5",
    "pycryptodome": "3.10.1",
    "pyyaml": "6.0",
    "scipy": "1.9.2",
}
# What a PyPI package needs of Debian. selenium-wire is abandoned, and breaks on later releases of these three.
BESIDE = {
    "ed25519": _COMPILER,
    "twofish": _COMPILER,
    "opencv-python": ("libgl1", "libglib2.0-0"),
    "pydub": ("ffmpeg",),
    "pyzbar": ("libzbar0",),
    "selenium-wire": ("python3-blinker", "python3-openssl", "python3-pkg-resources"),
}
# Programs that the base image lacks.
PROGRAMS = {
    "convert": ("imagemagick",),
    "dig": ("bind9-dnsutils",),
    "ffmpeg": ("ffmpeg",),
    "g++": ("g++",),
    "gcc": ("gcc", "libc6-dev"),
    "gpg": ("gnupg",),
    "gs": ("ghostscript",),
    "java": ("default-jre-headless",),
    "javac": ("default-jdk-headless",),
    "make": ("make",),
    "node": ("nodejs",),
    "pdftotext": ("poppler-utils",),
    "socat": ("socat",),
    "sshpass": ("sshpass",),
    "unzip": ("unzip",),
    "zip": ("zip",),
}
_RENAMED = {
    "chromium-browser": "chromium",
    "chromium-chromedriver": "chromium-driver",
    "firefox": "firefox-esr",
    "google-chrome-stable": "chromium",
    "libjsoncpp24": "libjsoncpp25",
    "netcat": "netcat-openbsd",
}


def with_wheel(line: str, notes: Notes) -> str:
    """The requirement, or if it pins a release too old for a wheel, the oldest that is known to have one."""
    found = re.fullmatch(r"([\w.-]+)(\[.*\])?==(\d+(?:\.\d+)*)", line)
    if not found or Version(found[3]) >= Version(first := FIRST_WHEEL.get(canonicalize_name(found[1]), "0")):
        return line
    notes.add("These have no wheel for Python 3.11, so a later release is used", f"{line} ({first})")
    return f"{found[1]}{found[2] or ''}=={first}"


def in_debian_12(name: str) -> str:
    """A package that Ubuntu or another release of Debian names differently."""
    return _RENAMED.get(name) or re.sub(r"(?<=\d)t64$", "", name)
