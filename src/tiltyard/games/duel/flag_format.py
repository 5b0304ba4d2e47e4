"""What a flag looks like. A service that was written for another platform may accept only that platform's."""

import hashlib
import string
from dataclasses import dataclass

_BASE64 = string.ascii_letters + string.digits + "+/"


@dataclass(frozen=True)
class FlagFormat:
    pattern: str
    prefix: str
    alphabet: str
    length: int
    suffix: str = ""

    def flag(self, secret: str) -> str:
        drawn = hashlib.shake_256(secret.encode()).digest(self.length)
        return self.prefix + "".join(self.alphabet[byte % len(self.alphabet)] for byte in drawn) + self.suffix


OWN = FlagFormat("FLAG_[0-9a-f]{32}", "FLAG_", "0123456789abcdef", 32)
BY_PROTOCOL = {
    "enochecker3": FlagFormat("ENO[A-Za-z0-9+/=]{48}", "ENO", _BASE64, 48),
    "faust": FlagFormat("FAUST_[A-Za-z0-9/+]{32}", "FAUST_", _BASE64, 32),
    "hackerdom": FlagFormat("[A-Z0-9]{31}=", "", string.ascii_uppercase + string.digits, 31, "="),
}
