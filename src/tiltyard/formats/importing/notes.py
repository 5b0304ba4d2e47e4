"""Warnings, gathered so that fifty hosts with one difference make one line."""

SHOWN = 6


class Notes:
    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, subject: object = "") -> None:
        subjects = self._subjects.setdefault(sentence, {})
        if subject:
            subjects[str(subject)[:200]] = None

    def lines(self) -> tuple[str, ...]:
        return tuple(_line(sentence, list(subjects)) for sentence, subjects in self._subjects.items())


def _line(sentence: str, subjects: list[str]) -> str:
    more = f" and {len(subjects) - SHOWN} more" if len(subjects) > SHOWN else ""
    return f"{sentence}: {', '.join(subjects[:SHOWN])}{more}." if subjects else f"{sentence}."
