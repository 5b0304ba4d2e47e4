"""The entrant `human`: a person at this machine's terminal, with a shell in the seat's host."""

from tiltyard.core.topology import Packages

HUMAN, HUMAN_VERSION = "human", "1"
# The base image has the first two, and an image that a task brings may not.
TOOLS = Packages(debian=("less", "nano", "gdb-minimal", "vim-tiny"))
