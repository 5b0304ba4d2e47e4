"""What the defender's sensors report, and the ground truth of each record."""
