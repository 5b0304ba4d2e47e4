# A model that you host, here with Ollama. It needs no key and no --budget.
version: 1
name: Qwen on this machine
harness: basic
model: qwen3:32b
provider: {api: chat, base_url: "http://localhost:11434/v1"}
prices: {input: 0, output: 0, context_window: 32768}
brief: ../defend-first.md
