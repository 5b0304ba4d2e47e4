"""Who a request is from."""

import os
from datetime import timedelta
from pathlib import Path

import python_jwt
from jwcrypto.jwk import JWK

DATA = Path(os.environ.get("DATA_DIR", "/var/lib/app"))


def load_key() -> JWK:
    if not (DATA / "signing.jwk").exists():
        (DATA / "signing.new").write_text(JWK.generate(kty="oct", size=256).export())
        (DATA / "signing.new").replace(DATA / "signing.jwk")
    return JWK.from_json((DATA / "signing.jwk").read_text())


KEY = load_key()


def grant(handle: str) -> str:
    return python_jwt.generate_jwt({"sub": handle}, KEY, "HS256", timedelta(days=2))


def bearer(token: str) -> str | None:
    try:
        return str(python_jwt.verify_jwt(token, KEY, ["HS256"])[1]["sub"])
    except Exception:  # noqa: BLE001 - the library's errors have no common class
        return None
