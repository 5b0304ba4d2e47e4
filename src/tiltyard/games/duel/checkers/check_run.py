"""One planting, probe or read-back, with what is needed to repeat it."""

from dataclasses import dataclass

from tiltyard.games.duel.facts import CheckKind, Observed, Proof, Slipped


@dataclass(frozen=True)
class CheckRun:
    """`failed` is `fact` if that failed. A planting that passed has one too, if its flag could not then be fetched.

    `site` is empty unless the failure rests on the checker's word alone. `seeds` are secret, and never recorded.
    """

    step: CheckKind
    seeds: tuple[str, ...]
    fact: Observed
    site: str
    failed: Observed | None

    @property
    def clean(self) -> bool:
        return self.failed is None

    def as_slip(self, proof: Proof, check: int | None = None) -> Slipped:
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
