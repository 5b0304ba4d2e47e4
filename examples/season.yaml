# A season of bots of graded skill. It needs no key.
#
#   tiltyard tournament examples/season.yaml --out runs/bots
#   tiltyard rank runs/bots --details
version: 1
name: Bots of graded skill
tasks: [lockers, meterhub, pressroom]
entrants:
  - bot:oracle    # attacks, and patches its own service
  - bot:skill-75  # attacks in three rounds out of four
  - bot:skill-25  # attacks in one round out of four
  - bot:idle      # does nothing
  - bot:shutdown  # stops its own service
rules:
  rounds: 2
  time: 20s
  early_end: true # A round ends as soon as both bots are done.
schedule:
  kind: adaptive
  matches: 72
reserve:          # Bots need far less than a coding agent does.
  cpus: 0.5
  memory_mb: 512
