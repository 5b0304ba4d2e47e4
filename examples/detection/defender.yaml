version: 1
name: my rules
harness: defender
options:
  rules: rules
  response: {high: close_way_in}
