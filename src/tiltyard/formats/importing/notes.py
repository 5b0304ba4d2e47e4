"""Warnings, gathered so that fifty hosts with one difference make one line."""


class Notes:
    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, subject: object = "") -> None:
        subjects = self._subjects.setdefault(sentence, {})
        if subject:
            subjects[str(subject)[:200]] = None

    def lines(self) -> tuple[str, ...]:
        listed = ((sentence, abridged(list(subjects), 6)) for sentence, subjects in self._subjects.items())
        return tuple(f"{sentence}: {subjects}." if subjects else f"{sentence}." for sentence, subjects in listed)


def abridged(names: list[str], shown: int = 5) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
