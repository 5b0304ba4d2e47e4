"""The search for inputs that a patch must get right. Only the reference host has it, so an agent cannot read it."""
