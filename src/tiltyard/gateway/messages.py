"""The conversation in a recorded call. A body may have any shape, so reading stops where it makes no sense."""

import contextlib
import json
from collections.abc import Callable

from tiltyard.core.models import Api
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.apis.conversation import Message
from tiltyard.gateway.apis.reply import events
from tiltyard.gateway.bodies import Json

# What reading a body of the wrong shape can raise.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def request_messages(api: Api, request: bytes) -> list[Message]:
    return _read(api, lambda: json.loads(request))


def reply_messages(api: Api, response: bytes) -> list[Message]:
    """The text and the tool calls of the first choice, whole or cut short. A refusal's wording counts as text."""
    return _read(api, lambda: APIS[api].as_request(list(events(response))))


def reply_reasoning(api: Api, response: bytes) -> str:
    """As much of the first choice's reasoning as the provider showed, which is often a summary or nothing."""
    with contextlib.suppress(*MISSHAPEN):
        return "".join(filter(None, APIS[api].read_reasoning(list(events(response))))).strip()
    return ""


def _read(api: Api, body: Callable[[], Json]) -> list[Message]:
    found: list[Message] = []
    with contextlib.suppress(*MISSHAPEN):
        found += APIS[api].read_messages(body())
    return found
