"""The runc deployer: one container for each host, inside one outer namespace for each episode."""
