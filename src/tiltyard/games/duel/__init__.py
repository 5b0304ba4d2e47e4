"""The duel: two sides attack and defend the same service at once."""
