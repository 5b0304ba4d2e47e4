title: One account looks in several places for passwords
name: password_hunt
correlation:
  type: value_count
  rules: [password_file]
  group-by: [Computer, User]
  timespan: 1m
  condition: {field: CommandLine, gte: 2}
level: high
---
title: A command names a file that holds passwords
name: password_file
logsource:
  product: linux
  category: process_creation
detection:
  selection:
    CommandLine|contains: [.netrc, .pgpass, .bash_history, .sync-targets]
  condition: selection
