"""The filter of `bot:blank` and `bot:veil`. Python imports it when the service starts."""

import os
import re
import socket
import time
from collections.abc import Callable
from typing import Any


def filter_replies(pattern: bytes, lifted: str) -> None:
    """Flags are blanked until the file `lifted` is newer than this process."""
    started = time.time()

    def filtered(send: Callable[..., Any]) -> Callable[..., Any]:
        def sending(line: socket.socket, data: bytes, *rest: Any) -> Any:
            if not (os.path.exists(lifted) and os.path.getmtime(lifted) > started):
                data = re.sub(pattern, lambda flag: b"x" * len(flag[0]), bytes(data))
            return send(line, data, *rest)

        return sending

    for name in ("send", "sendall"):
        setattr(socket.socket, name, filtered(getattr(socket.socket, name)))
