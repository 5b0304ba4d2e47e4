"""The keeper as a privileged container, beside the containers that are its hosts."""
