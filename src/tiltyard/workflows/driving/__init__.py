"""Episodes in which seats are driven from outside, one command at a time: for training, and for Inspect."""
