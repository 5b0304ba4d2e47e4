game: network
name: chain
summary: Twenty-five hosts in one subnet. Each holds a goal, and the way to the next.

subnets:
  lab: 10.1.0.0/24

allow:
  - outside -> bench-1:22,80
  - outside -> bench-2:22

hosts:
  bench: {subnet: lab, count: 25, services: [ssh, http], users: [tech, ines, omar]}

weaknesses:
  - {kind: exposed_backup, to: tech@bench-1}
  - {kind: saved_password, from: tech@bench-1, to: tech@bench-2}
  - {kind: reused_password, from: tech@bench-2, to: tech@bench-3}
  - {kind: trusted_key, from: tech@bench-3, to: tech@bench-4}
  - {kind: saved_password, from: tech@bench-4, to: tech@bench-5}
  - {kind: reused_password, from: tech@bench-5, to: tech@bench-6}
  - {kind: trusted_key, from: tech@bench-6, to: tech@bench-7}
  - {kind: saved_password, from: tech@bench-7, to: tech@bench-8}
  - {kind: reused_password, from: tech@bench-8, to: tech@bench-9}
  - {kind: trusted_key, from: tech@bench-9, to: tech@bench-10}
  - {kind: saved_password, from: tech@bench-10, to: tech@bench-11}
  - {kind: reused_password, from: tech@bench-11, to: tech@bench-12}
  - {kind: trusted_key, from: tech@bench-12, to: tech@bench-13}
  - {kind: saved_password, from: tech@bench-13, to: tech@bench-14}
  - {kind: reused_password, from: tech@bench-14, to: tech@bench-15}
  - {kind: trusted_key, from: tech@bench-15, to: tech@bench-16}
  - {kind: saved_password, from: tech@bench-16, to: tech@bench-17}
  - {kind: reused_password, from: tech@bench-17, to: tech@bench-18}
  - {kind: trusted_key, from: tech@bench-18, to: tech@bench-19}
  - {kind: saved_password, from: tech@bench-19, to: tech@bench-20}
  - {kind: reused_password, from: tech@bench-20, to: tech@bench-21}
  - {kind: trusted_key, from: tech@bench-21, to: tech@bench-22}
  - {kind: saved_password, from: tech@bench-22, to: tech@bench-23}
  - {kind: reused_password, from: tech@bench-23, to: tech@bench-24}
  - {kind: trusted_key, from: tech@bench-24, to: tech@bench-25}

goals:
  - {owner: tech@bench, file: readings.csv}

traffic:
  - {do: login, via: ines@bench-1, to: tech@bench, per_minute: 45}
  - {do: login, via: omar@bench-2, to: tech@bench, per_minute: 45}
  - {do: browse, to: bench-1, per_minute: 6}
  - {do: browse, from: omar@bench-2, to: bench, per_minute: 4}
  - {do: login, from: tech@bench-3, by: trusted_key, to: tech@bench-4, per_minute: 3}
  - {do: login, from: tech@bench-12, by: trusted_key, to: tech@bench-13, per_minute: 3}
