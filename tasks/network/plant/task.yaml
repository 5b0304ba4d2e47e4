game: network
name: plant
summary: A bottling plant of forty-seven hosts. Only its control room can reach the machines on the floor.

subnets:
  office: 10.6.1.0/24
  control: 10.6.2.0/24
  floor: 10.6.3.0/24

allow:
  - outside -> remote:22
  - outside -> intranet:22,80
  - office -> control:22,5432
  - control -> floor:22,2323

hosts:
  remote: {subnet: office, count: 2}
  intranet: {subnet: office, services: [ssh, http], users: [webmaster]}
  planner: {subnet: office, count: 10, users: [scheduler]}
  console: {subnet: control, count: 3, users: [shift, engineer]}
  historian: {subnet: control, services: [ssh, postgres], users: [trend]}
  filler: {subnet: floor, count: 6, users: [machine]}
  labeller: {subnet: floor, count: 6, users: [machine]}
  sensor: {subnet: floor, count: 18, users: [probe]}

staff: {remote: 12}

weaknesses:
  - {kind: exposed_backup, to: webmaster@intranet}
  - {kind: reused_password, from: webmaster@intranet, to: "scheduler@planner-[1-3]"}
  - {kind: saved_db_password, from: [scheduler@planner-2, shift@console-1], to: trend@historian}
  - {kind: saved_password, from: [staff, scheduler@planner-3], to: shift@console-1}
  - {kind: writable_job, from: shift@console-1, to: engineer@console-1}
  - {kind: trusted_key, from: engineer@console-1, to: machine@filler}
  - {kind: open_admin_port, from: shift@console-1, to: machine@labeller}
  - {kind: loose_sudo, from: shift@console-1, to: engineer@console-1}
  - {kind: reused_password, from: engineer@console-1, to: machine@labeller}

goals:
  - {owner: trend@historian, table: batches}
  - {owner: [machine@filler, machine@labeller], file: /srv/line/recipe.csv}

traffic:
  - {do: login, via: [staff, shift@console-1], to: [machine@filler, machine@labeller], per_minute: 100}
  - {do: query, via: [staff, shift@console-1], to: trend@historian, per_minute: 16}
  - {do: login, from: shift@console, to: probe@sensor, per_minute: 3}
  - {do: browse, to: intranet, per_minute: 2}
  - {do: login, to: webmaster@intranet, per_minute: 1}
  - {do: login, from: engineer@console-1, by: trusted_key, to: machine@filler, per_minute: 2}
  - {do: login, from: shift@console, by: open_admin_port, to: machine@labeller, per_minute: 2}
