class ApiError(Exception):
    """A refusal whose message is fit to show to the client."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
