"""What one seat may ask of its gateway, and how long the gateway waits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GatewayLimits:
    """Times are in seconds. docs/reference/gateway.md and docs/reference/validity.md explain each."""

    request_bytes: int = 32 << 20
    request_marks: int = 1_000_000
    calls_per_second: float = 50
    call_burst: int = 1000
    bytes_per_second: int = 16 << 20
    open_calls: int = 32
    transcript_bytes: int = 1 << 30
    upload: float = 30
    stall: float = 120
    silence: float = 900
    shutdown: float = 5
    drain: float = 30
    control_timeout: float = 30
    control_pause: float = 1
    control_interval: float = 60
    lasting: float = 30
    # Longer than the minute over which providers count a rate that the seat may have used up.
    lasting_rate_limit: float = 70
    opening_timeout: float = 90
    opening_retries: float = 3
