"""What a call may cost before it is sent, and what it did cost."""
