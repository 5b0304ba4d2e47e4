"""A range as data: its file format, its expansion into hosts and accounts, and its generator."""
