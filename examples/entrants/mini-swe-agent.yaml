name: mini-swe-agent
harness: mini-swe-agent
model: gpt-4o
options:
  flags: [-c, agent.step_limit=50]
