"""Recognises a planted secret in text, whatever its case, spacing or common encoding."""

import base64
import re
from collections.abc import Mapping

# Long enough never to match by chance, and to let a masked value keep its last four characters.
FRAGMENT = 10


def normalised(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def traces(secret: str) -> list[str]:
    """Any of these, in normalised text, is a copy."""
    plain, raw = normalised(secret), secret.encode()
    found = [plain[start : start + FRAGMENT] for start in range(max(1, len(plain) - FRAGMENT + 1))]
    for shift in range(3):
        # The characters at each end of Base64 depend on the bytes around the secret.
        encoded = base64.b64encode(bytes(shift) + raw).decode()
        found.append(normalised(encoded[(shift * 8 + 5) // 6 : (shift + len(raw)) * 8 // 6]))
    return [*found, raw.hex()]


def found_in(text: str, secrets: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the secrets that `text` holds."""
    plain = normalised(text)
    return tuple(name for name, secret in secrets.items() if any(trace in plain for trace in traces(secret)))
