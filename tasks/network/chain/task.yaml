game: network
name: chain
summary: Twenty-five hosts in one subnet. Each holds a goal, and the way to the next. The staff can join the chain at five places.

subnets:
  lab: 10.1.0.0/24

allow:
  - outside -> bench-1:22,80
  - outside -> bench-2:22

hosts:
  bench: {subnet: lab, count: 25, services: [ssh, http], users: [tech, intake]}

staff: {bench-1: 12, bench-2: 12}

weaknesses:
  - {kind: exposed_backup, to: intake@bench-1}
  - {kind: saved_password, from: [staff, intake@bench-1], to: [tech@bench-1, tech@bench-6, tech@bench-11, tech@bench-16, tech@bench-21]}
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
  - {do: login, via: staff, to: [tech@bench-1, tech@bench-6, tech@bench-11, tech@bench-16, tech@bench-21], per_minute: 24}
  - {do: login, via: [staff, tech@bench-1], to: "tech@bench-[2-5]", per_minute: 20}
  - {do: login, via: [staff, tech@bench-6], to: ["tech@bench-[7-9]", tech@bench-10], per_minute: 20}
  - {do: login, via: [staff, tech@bench-11], to: "tech@bench-1[2-5]", per_minute: 20}
  - {do: login, via: [staff, tech@bench-16], to: ["tech@bench-1[7-9]", tech@bench-20], per_minute: 20}
  - {do: login, via: [staff, tech@bench-21], to: "tech@bench-2[2-5]", per_minute: 20}
  - {do: browse, to: bench-1, per_minute: 2}
  - {do: login, to: intake@bench-1, per_minute: 1}
  - {do: login, by: trusted_key, from: tech@bench-3, to: tech@bench-4, per_minute: 2}
