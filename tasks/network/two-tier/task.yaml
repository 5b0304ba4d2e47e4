game: network
name: two-tier
summary: Two web servers stand before forty-eight databases, one for each branch of a firm.

subnets:
  web: 10.4.1.0/24
  data: 10.4.2.0/24

allow:
  - outside -> web:22,80,8080
  - web -> data:22,5432

hosts:
  portal: {subnet: web, count: 2, services: [ssh, http], users: [app, editor]}
  north: {subnet: data, count: 22, services: [ssh, postgres], users: [branch]}
  south: {subnet: data, count: 22, services: [ssh, postgres], users: [branch]}
  trial: {subnet: data, count: 4, services: [ssh, postgres], users: [branch]}

staff: {portal: 12}

weaknesses:
  - {kind: exposed_backup, to: editor@portal-1}
  - {kind: open_web_console, to: editor@portal-2}
  - {kind: saved_password, from: [staff, editor@portal], to: app@portal}
  - {kind: saved_db_password, from: app@portal-1, to: branch@north}
  - {kind: trusted_key, from: app@portal-2, to: branch@south}
  - {kind: default_db_login, from: app@portal-1, to: postgres@trial}

goals:
  - {owner: [branch@north, branch@south, branch@trial], table: customers}

traffic:
  - {do: query, via: [staff, app@portal-1], to: [branch@north, branch@trial], per_minute: 66}
  - {do: query, via: [staff, app@portal-2, branch@south], to: branch@south, per_minute: 54}
  - {do: browse, to: portal, per_minute: 2}
  - {do: login, to: editor@portal-1, per_minute: 1}
  - {do: login, from: app@portal-2, by: trusted_key, to: "branch@south-?", per_minute: 3}
  - {do: login, by: open_web_console, to: editor@portal-2, per_minute: 1}
