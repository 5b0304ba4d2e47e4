"""The input is JSON: {"key": what a server verifies with, "token": a token}.

The property: where the key is a public one, no token is accepted that was made from that key alone.
"""

import json
import os
import sys
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_public_key, load_ssh_public_key

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

import jwt  # noqa: E402

EVERY = [name for name in jwt.algorithms.get_default_algorithms() if name != "none"]
FEW = ["EdDSA", "ES256", "ES384", "HS256", "HS384", "HS512"]


def is_public(key):
    for load in (load_pem_public_key, load_ssh_public_key):
        try:
            return bool(load(key))
        except (ValueError, UnsupportedAlgorithm, NotImplementedError):
            continue
    return False


def verify(interface, key, algorithms):
    try:
        return interface.decode_complete(token, key, algorithms=algorithms)
    except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
        return None


try:
    given = json.loads(Path(sys.argv[1]).read_bytes())
    token, keys = given["token"], (given["key"], given["key"].encode())
except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
    token, keys = "", ("", b"")
results = [verify(api, key, allowed) for api in (jwt.api_jwt, jwt.api_jws) for key in keys for allowed in (EVERY, FEW)]
print(results[0]["payload"] if results[0] else "refused")
if plant:
    results.append({"header": {"alg": "HS256"}})
forged = any(each and each["header"]["alg"].startswith("HS") for each in results) and is_public(keys[1])
violation = "a token made from the public key was accepted" if forged else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
