"""What lives on disk: task folders, YAML files and bundles."""
