"""The service that both sides defend: its description, image, source and processes."""
