"""The Docker deployer: each host is a container, and the keeper is one more."""
