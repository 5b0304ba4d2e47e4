"""Looks a model up in genai-prices' bundled data, and freezes what it finds."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from importlib import metadata

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from tiltyard.core.models import Prices, Tier, TieredRates

_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# genai-prices has no output limits, and a provider rejects a limit above the model's own. The first match holds.
_MAX_OUTPUT = {
    r"gpt-4o-2024-05-13|gpt-4-turbo|gpt-3\.5": 4096,
    r"gpt-4o|gpt-[56][.\d]*-chat": 16_384,
    r"gpt-4\.1": 32_768,
    r"gpt-5-pro": 272_000,
    r"gpt-[56]": 128_000,
    r"o1-mini|gemini-(2\.5|3)": 65_536,
    r"o[134]": 100_000,
    r"gemini-(1\.5|2\.0)": 8192,
}
# Anthropic's surcharge for inference that is kept in the United States, which genai-prices does not list.
_US_ONLY = Decimal("1.1")
_BEDROCK_MANTLE = re.compile(r"^https://bedrock-mantle\.([\w-]+)\.api\.aws")


def maker(model: str) -> str | None:
    """The id of the provider that a well-known model belongs to, such as `openai`."""
    try:
        return get_snapshot().find_provider(model.lower(), None, None).id
    except LookupError:
        return None


def look_up(model: str, base_url: str, at: datetime | None = None) -> Prices | None:
    """The prices of the provider at `base_url`. An unknown address is taken to charge what the model's maker does."""
    snapshot = get_snapshot()
    base_url = _BEDROCK_MANTLE.sub(r"https://bedrock-runtime.\1.amazonaws.com", base_url)
    known = next((provider for provider in snapshot.providers if re.match(provider.api_pattern, base_url)), None)
    try:
        provider, info = snapshot.find_provider_model(model, known, None, None)
    except LookupError:
        return None
    source = f"genai-prices {metadata.version('genai-prices')}: {provider.id}/{info.id}"
    at = at or datetime.now(UTC)
    price = info.get_prices(at)
    if (rates := _rates(price)) is None:
        return None
    variants = _variants(info, at, rates) | ({"us": rates.times(_US_ONLY)} if provider.id == "anthropic" else {})
    fee, name = price.requests_kcount, model.lower().rpartition("/")[2]
    return Prices(
        **dict(rates),
        variants=variants,
        per_call=float((fee.base if isinstance(fee, TieredPrices) else fee or 0) / 1000),
        context_window=info.context_window,
        max_output=next((most for pattern, most in _MAX_OUTPUT.items() if re.match(pattern, name)), None),
        source=source,
    )


def _variants(info: ModelInfo, at: datetime, standard: TieredRates) -> dict[str, TieredRates]:
    names = {variant.when.get("service_tier", "") for variant in info.price_variants or ()} - {""}
    found = {name: _rates(info.get_prices(at, {"service_tier": name})) for name in sorted(names)}
    return {name: rates for name, rates in found.items() if rates and rates != standard}


def _rates(price: ModelPrice) -> TieredRates | None:
    """None for a model that is not priced by the token."""
    listed = {kind: rate for kind in _KINDS if (rate := getattr(price, f"{kind}_mtok")) is not None}
    if not listed and any(vars(price).values()):
        return None

    def rates(tokens: int) -> dict[str, float]:
        found = {"input": 0.0, "output": 0.0}
        for kind, rate in listed.items():
            if isinstance(rate, TieredPrices):
                rate = next((tier.price for tier in reversed(rate.tiers) if tokens > tier.start), rate.base)
            found[kind] = float(rate)
        return found

    starts = sorted({tier.start for rate in listed.values() if isinstance(rate, TieredPrices) for tier in rate.tiers})
    return TieredRates(**rates(0), tiers=tuple(Tier(above=start, **rates(start + 1)) for start in starts))
