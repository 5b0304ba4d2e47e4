"""What the importers of attack-and-defense services share."""
