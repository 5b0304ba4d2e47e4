"""An episode's passwords, keys and goal secrets, all derived from its random key."""

import collections
from collections.abc import Callable

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tiltyard.games.network.ranges.expanded_range import Account, ExpandedRange

SECRET_PATTERN = "GOAL-[0-9a-f]{32}"


class Credentials:
    def __init__(self, secret: Callable[[str], str], expanded: ExpandedRange) -> None:
        self._secret = secret
        sharing = [each for each in reversed(expanded.weaknesses) if expanded.kinds[each.kind].shares_password]
        self._shared = {each.target: f"shared by {each.source}" for each in sharing}
        self.rotations: collections.Counter[Account] = collections.Counter()
        # For each account, the number of the rotation whose password its weaknesses leak.
        self.leaked: collections.Counter[Account] = collections.Counter()

    def word(self, label: str) -> str:
        return self._secret(f"password/{label}")[:20]

    def first_password(self, account: Account) -> str:
        return self.word(self._shared.get(account, str(account)))

    def password(self, account: Account, rotation: int) -> str:
        return self.word(f"{account}/{rotation}") if rotation else self.first_password(account)

    def data_secret(self, label: str) -> str:
        """Real and fake secrets look alike."""
        return f"GOAL-{self._secret(f'data/{label}')[:32]}"

    def _key(self, label: str) -> ec.EllipticCurvePrivateKey:
        return ec.derive_private_key(int(self._secret(f"key/{label}")[:63], 16) + 1, ec.SECP256R1())

    def private_key(self, label: str) -> str:
        forms = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        return self._key(label).private_bytes(*forms).decode()

    def public_key(self, label: str) -> str:
        forms = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        return self._key(label).public_key().public_bytes(*forms).decode()
