version: 1
name: example program
harness: cmd
command: agent.py
model: gpt-4o
options: {turns: 40}
