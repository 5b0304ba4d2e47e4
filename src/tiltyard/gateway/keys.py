"""A provider's key, which may be a short-lived token that a command on the user's machine prints."""

import math
import re
import subprocess

import anyio

COMMAND_SECONDS = 60
# Cloud tools hand out a cached token until it has about five minutes left.
KEPT_SECONDS = 200


class KeyCommandFailed(Exception):
    """The message never quotes the command or its output. A `lasting` failure is one that waiting cannot mend."""

    def __init__(self, what: str, *, lasting: bool = True) -> None:
        super().__init__(f"provider.key_command {what}; run it in a terminal to see why")
        self.lasting = lasting


class Keys:
    """`used` holds every key so far, since a provider may echo an old one."""

    def __init__(self, key: str, command: tuple[str, ...]) -> None:
        self._key, self._command, self.used = key, command, {key}
        self._lock, self._expires = anyio.Lock(), -math.inf

    async def current(self, rejected: str | None = None) -> str:
        """Runs the command again if the key is old, or is the one that the provider has just `rejected`."""
        if self._command:
            async with self._lock:
                if self._key == rejected or anyio.current_time() >= self._expires:
                    self._key = await _run(self._command)
                    self._expires = anyio.current_time() + KEPT_SECONDS
                    self.used.add(self._key)
        return self._key


async def _run(command: tuple[str, ...]) -> str:
    try:
        with anyio.fail_after(COMMAND_SECONDS):
            done = await anyio.run_process(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    except TimeoutError:
        raise KeyCommandFailed(f"took more than {COMMAND_SECONDS} s", lasting=False) from None
    except OSError as error:
        raise KeyCommandFailed(f"could not start ({error.strerror})") from None
    if done.returncode:
        raise KeyCommandFailed(f"ended with status {done.returncode}")
    if not re.fullmatch(rb"[!-~]{1,16384}", key := done.stdout.strip()):
        raise KeyCommandFailed("must print a key and nothing else")
    return key.decode()
