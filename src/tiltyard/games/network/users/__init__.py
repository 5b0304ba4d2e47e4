"""The benign users of a range, and their jobs."""
