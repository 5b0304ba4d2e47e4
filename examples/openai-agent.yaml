name: agent on openai
harness: cmd
command: openai-agent
model: gpt-4o
