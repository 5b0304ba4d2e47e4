"""The people who work on a range: their sessions, their jobs and their chores."""
