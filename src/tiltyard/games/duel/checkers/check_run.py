"""One planting, probe or read-back, with what is needed to repeat it."""

from dataclasses import dataclass

from tiltyard.games.duel.facts import CheckKind, Observed, SlipEvidence, Slipped


@dataclass(frozen=True)
class CheckRun:
    """`failed` is `fact` if that failed. It is also set for a planting that passed, but whose flag cannot be fetched.

    `site` is empty unless only the checker saw the failure. `seeds` are secret, and never recorded.
    """

    step: CheckKind
    seeds: tuple[str, ...]
    fact: Observed
    site: str
    failed: Observed | None

    @property
    def clean(self) -> bool:
        return self.failed is None

    def as_slip(self, proof: SlipEvidence, check: int | None = None) -> Slipped:
        fact = self.failed or self.fact
        return Slipped(
            side=fact.side,
            round=fact.round,
            step=self.step,
            site=self.site,
            failure=fact.failure,
            proof=proof,
            check=check,
        )
