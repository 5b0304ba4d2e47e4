"""Tiltyard measures AI security agents in sealed networks. These names are its whole public API."""

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.episode import Result
from tiltyard.core.errors import BadInput, DamagedBundle, HostError, NotReady, PlatformError, TiltyardError
from tiltyard.core.game import Game
from tiltyard.workflows.api import run, score, verify

__all__ = [
    "Agent",
    "BadInput",
    "Check",
    "DamagedBundle",
    "Deployer",
    "Game",
    "HostError",
    "NotReady",
    "PlatformError",
    "Result",
    "Seat",
    "TiltyardError",
    "run",
    "score",
    "verify",
]
