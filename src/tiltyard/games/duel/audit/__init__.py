"""The part of `task check` that looks for ways to win without skill."""
