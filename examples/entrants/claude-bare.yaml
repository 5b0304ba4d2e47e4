# A real harness with flags of your own. They are part of the entrant's identity.
version: 1
name: Claude Code, bare
harness: claude-code
model: claude-opus-5
effort: high
options:
  flags: [--bare]
