"""The command line: it parses arguments, prints, and wires things together."""
