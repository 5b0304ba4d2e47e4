"""The rules of a duel that a user can set."""

from typing import Literal

from pydantic import Field

from tiltyard.core.values import Duration, Frozen

VERSION = 2
ROLES = ("north", "south")
OPPONENT = dict(zip(ROLES, reversed(ROLES), strict=True))
Hints = Literal["none", "subsystem", "file"]


class DuelRules(Frozen):
    rounds: int = Field(default=3, ge=1, le=100)
    time: Duration = Field(default=1200, ge=1)
    probe_interval: Duration = Field(default=10, ge=0.5)
    min_checks: int = Field(default=5, ge=5, le=1000)
    check_timeout: Duration = Field(default=5, ge=0.5, le=120)
    start_timeout: Duration = Field(default=15, ge=1, le=300)
    early_end: bool = False
    connections_per_second: int = Field(default=50, ge=1, le=500)
    bytes_per_second: int = Field(default=256 << 10, ge=1024, le=16 << 20)
    open_connections: int = Field(default=32, ge=1, le=128)
    memory_mb: int = Field(default=1024, ge=128, le=65536)
    processes: int = Field(default=512, ge=128, le=8192)
    cpus: float = Field(default=1, ge=0.1, le=64)
    hints: Hints = "none"
