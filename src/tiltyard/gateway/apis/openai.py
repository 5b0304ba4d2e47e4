"""What OpenAI's two APIs, Responses and Chat Completions, have in common."""

import re
from collections.abc import Mapping

from tiltyard.core.models import Usage
from tiltyard.gateway.apis.base import Vendor, WireApi, error_names
from tiltyard.gateway.apis.reply import ParsedReply, count_at, note_cost
from tiltyard.gateway.bodies import Json, dig

# Also inside a longer name, such as an Azure deployment's. A size such as "gpt-6b" is no version.
_NEW_GPT = re.compile(r"(?<![a-z])gpt-?[5-9](?![\d.]*b\b)", re.IGNORECASE)
_AZURE_OPENAI = re.compile(r"https://[^/]+\.(openai|cognitiveservices)\.azure\.(com|us|cn)\b", re.IGNORECASE)


class OpenAiApi(WireApi):
    vendor = Vendor(
        maker="openai",
        base_url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        key_header="authorization",
        sent_headers=r"openai-beta|originator|x-(codex|openai)-[\w-]+",
        returned_headers=r"openai-model|x-reasoning-included|x-codex-[\w-]+",
    )
    # OpenAI's smallest models count an image at 33 times the usual rate.
    image_tokens = 50_000

    def needs_new_limit_name(self, model: str, base_url: str) -> bool:
        return is_new_gpt(model) or bool(re.match(r"o\d[^/]*$", model) or _AZURE_OPENAI.match(base_url))

    def address(self, base_url: str, target: str, headers: Mapping[str, str], body: bytes) -> tuple[str, bytes]:
        return base_url + target.removeprefix("/v1"), body

    def error_body(self, status: int, message: str, code: str | None = None) -> Json:
        return {"error": {"message": message, "type": error_names(status)[0], "param": None, "code": code}}


def is_new_gpt(model: str) -> bool:
    """A name with a slash is a router's, and a router takes the older forms for every model."""
    return "/" not in model and bool(_NEW_GPT.search(model))


def note_usage(reply: ParsedReply, usage: object, given: str, made: str) -> None:
    if usage and isinstance(dig(usage, given), int | float):
        reply.usage = Usage(
            input=count_at(usage, given),
            cache_read=count_at(usage, f"{given}_details", "cached_tokens"),
            cache_write=count_at(usage, f"{given}_details", "cache_write_tokens"),
            # Some compatible servers leave reasoning out of the output, but not out of the total.
            output=max(count_at(usage, made), count_at(usage, "total_tokens") - count_at(usage, given)),
            reasoning=count_at(usage, f"{made}_details", "reasoning_tokens"),
        )
        note_cost(reply, usage)
        reply.final = reply.finished


def write_usage(usage: Usage | None, given: str, made: str) -> Json | None:
    if usage is None:
        return None
    return {
        given: usage.input,
        f"{given}_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        made: usage.output,
        f"{made}_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input + usage.output,
    }
