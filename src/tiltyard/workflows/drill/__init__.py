"""`doctor --harness`: a real harness in a real host, led through each of its duties by the scripted model."""
