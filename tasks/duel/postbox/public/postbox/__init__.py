class Denied(Exception):
    """A refusal that the client is told of."""
