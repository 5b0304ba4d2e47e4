"""The keeper as pid 1 of an episode's namespaces, so that the kernel ends all that it made."""
