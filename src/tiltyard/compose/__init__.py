"""Turns a user's words (plug-ins, task names, entrant files, briefs) into one episode."""
