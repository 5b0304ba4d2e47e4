"""`doctor`'s drills: a real harness in a real host, against the scripted model or an entrant's own endpoint."""
