"""Newsletters on plain files."""


class Refusal(Exception):
    """Ends a request with an HTTP status and a line for the user."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status
