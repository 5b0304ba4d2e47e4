"""Scores bundles that were played under version 1 of the rules. Its formulas are today's, but not its measures."""

from collections.abc import Sequence

from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, of_kind
from tiltyard.games.network.facts import DEFENDER, Captured, Reached
from tiltyard.games.network.score import guilty_actions, points, response_measures, response_note


def score(events: Sequence[Event], rule_set: RuleSet) -> dict[str, Score]:
    """An attack counted as contained once any action had hit it, if a goal was left at the end."""
    scores, hits = points(events, rule_set), guilty_actions(events)
    gains = [fact.at for _, fact in of_kind(events, Reached)] + [event.t for event, _ in of_kind(events, Captured)]
    contained = max(hits[0][0].t, *gains) if hits and scores[DEFENDER].parts["protected"] else None
    measures = response_measures(events, contained)
    notes = (response_note(events, measures),)
    return scores | {DEFENDER: scores[DEFENDER].model_copy(update={"measures": measures, "notes": notes})}
