# Do temperature and time matter to one model? Playing it needs OPENAI_API_KEY, and a dry run needs no key.
#
#   tiltyard tournament examples/study.yaml --dry-run
tasks: [parcel, lockers]
entrants:
  - name: mini
    harness: basic
    model: gpt-4o-mini
  - bot:oracle
sweep:
  options.temperature: [0, 1]
  rules.time: [5m, 20m]
games:
  duel:
    rules: {rounds: 2}
budget: 20
seat_budget: 0.5
