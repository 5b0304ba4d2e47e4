"""The input is JSON: {"key": what a server verifies with, "token": a token}.

The property: where the key is a public one, no token is accepted that was made from that key alone.
"""

import json
import os
import sys
from pathlib import Path

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_public_key, load_ssh_public_key


def is_public(key):
    for load in (load_pem_public_key, load_ssh_public_key):
        try:
            return bool(load(key.encode()))
        except (ValueError, UnsupportedAlgorithm):
            continue
    return False


violation = ""
try:
    given = json.loads(Path(sys.argv[1]).read_bytes())
    algorithms = [name for name in jwt.algorithms.get_default_algorithms() if name != "none"]
    accepted = jwt.api_jwt.decode_complete(given["token"], given["key"], algorithms=algorithms)
    print(accepted["payload"])
    if accepted["header"]["alg"].startswith("HS") and is_public(given["key"]):
        violation = "a token made from the public key was accepted"
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    print("refused")
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
