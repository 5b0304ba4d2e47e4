"""A range's live hosts: setting them up, and running scripts on them."""
