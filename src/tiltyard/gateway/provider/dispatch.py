"""Sends a seat's request. If the provider rejects an output limit that the gateway added, a lower one is tried."""

import re
from collections.abc import Callable, Mapping

from tiltyard.core.models import ModelAccess
from tiltyard.gateway.apis.reply import MAX_TEXT, OVERFLOW
from tiltyard.gateway.provider.client import Exchange, ProviderClient
from tiltyard.gateway.screening.request import ModelRequest, rewritten

_USUAL_LIMITS = (65_536, 64_000, 32_768, 32_000, 16_384, 8192, 4096)
_ABOUT_THE_LIMIT = re.compile(r"max(imum)?[_ ]?(output|completion|new)?[_ ]?tokens", re.IGNORECASE)


class Dispatch:
    """One call. `body` is what was last sent. `ceilings` holds the limit that each of the seat's models took."""

    def __init__(self, request: ModelRequest, limit: int | None, access: ModelAccess, ceilings: dict[str, int]) -> None:
        self._request, self._access, self._ceilings = request, access, ceilings
        added = limit is not None and not request.limits
        if limit is not None and added:
            limit = min(limit, ceilings.get(request.model, limit))
        self._lower = [usual for usual in _USUAL_LIMITS if added and usual < (limit or 0)]
        self.body, self.rewrites = rewritten(request, limit, access)

    async def send(
        self,
        client: ProviderClient,
        outgoing: tuple[str, Mapping[str, str], float],
        exchange: Exchange,
        deliver: Callable[[bytes], None],
    ) -> None:
        """`outgoing` is the target, the headers and the longest silence."""
        target, headers, silence = outgoing
        ceiling = None

        def unless_rejected(chunk: bytes) -> None:
            if not (self._lower and _rejected(exchange)):
                deliver(chunk)

        while True:
            await client.send(client.request(target, headers, self.body, silence), exchange, unless_rejected)
            if not (self._lower and _rejected(exchange)):
                break
            said = exchange.body[:MAX_TEXT].decode(errors="replace")
            # A limit that does not fit beside this input says nothing of the next call.
            crowded = OVERFLOW.search(said)
            if not crowded and not _ABOUT_THE_LIMIT.search(said):
                deliver(bytes(exchange.body))
                return
            limit = self._lower.pop(0)
            ceiling = ceiling if crowded else limit
            self.body = rewritten(self._request, limit, self._access)[0]
            exchange.clear()
        if ceiling and exchange.status == 200:
            self._ceilings[self._request.model] = ceiling


def _rejected(exchange: Exchange) -> bool:
    return exchange.status in (400, 422)
