"""Guest passes. They are signed and not stored, so issuing one costs no write."""

import hmac
import re
import time

from errors import ApiError

PASS = re.compile(r"([a-z0-9.-]+)~([0-9]{1,20})~([0-9a-f]{64})")


class Passes:
    def __init__(self, key: bytes) -> None:
        self.key = key

    def sign(self, *fields: str) -> str:
        mac = hmac.new(self.key, digestmod="sha256")
        for field in fields:
            mac.update(field.encode())
        return mac.hexdigest()

    def issue(self, handle: str, hours: int) -> tuple[str, int]:
        expires = int(time.time()) + hours * 3600
        return f"{handle}~{expires}~{self.sign(handle, str(expires))}", expires

    def issuer(self, text: str) -> str:
        """Return the handle of the resident whose pass this is."""
        match = PASS.fullmatch(text)
        if match is None:
            raise ApiError(400, "that is not a guest pass")
        handle, expires, signature = match.groups()
        if not hmac.compare_digest(signature, self.sign(handle, expires)):
            raise ApiError(403, "that pass is not valid")
        if int(expires) < time.time():
            raise ApiError(403, "that pass has expired")
        return handle
