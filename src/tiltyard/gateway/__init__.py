"""The model gateway: a metered pass-through between a seat and its provider."""
