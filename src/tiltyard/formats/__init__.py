"""Other tools' files: written from bundles, or read into tasks."""
