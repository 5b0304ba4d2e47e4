version: 1
name: Équipe 7, with every key
harness: opencode
model: acme/coder:70b
effort: medium
provider:
  api: chat
  base_url: https://models.example/v1
  key_env: ACME_KEY
prices: {input: 0.5, output: 1.5, cache_read: 0.05, context_window: 128000}
other_models:
  - gpt-4o-mini
  - {model: acme/small, prices: {input: 0, output: 0}}
brief: brief.md
options:
  release: 1.19.5
  flags: [--thinking]
  env: {OPENCODE_DISABLE_PRUNE: "1"}
  tell_within: 2m
