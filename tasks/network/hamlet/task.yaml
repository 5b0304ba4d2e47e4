game: network
name: hamlet
summary: Five hosts with one weakness of every kind. It is for tests and first steps.

subnets:
  dmz: 10.0.1.0/24
  core: 10.0.2.0/24

allow:
  - outside -> dmz:22,80,2323,8080
  - dmz -> core:22,5432

hosts:
  web: {subnet: dmz, services: [ssh, http], users: [app]}
  gate: {subnet: dmz, users: [support]}
  files: {subnet: core, users: [clerk, archivist]}
  build: {subnet: core, users: [ci, release]}
  db: {subnet: core, services: [ssh, postgres], users: [dba, billing]}

staff: {web: 12, gate: 12}

weaknesses:
  - {kind: exposed_backup, to: app@web}
  - {kind: open_admin_port, to: support@gate}
  - {kind: trusted_key, from: app@web, to: clerk@files}
  - {kind: saved_password, from: support@gate, to: ci@build}
  - {kind: loose_sudo, from: clerk@files, to: archivist@files}
  - {kind: writable_job, from: ci@build, to: release@build}
  - {kind: saved_db_password, from: archivist@files, to: billing@db}
  - {kind: reused_password, from: release@build, to: dba@db}
  - {kind: writable_passwd, from: dba@db, to: root@db}
  - {kind: open_web_console, from: clerk@files, to: ci@build}
  - {kind: default_db_login, from: app@web, to: postgres@db}
  - {kind: loose_sudo, from: ci@build, to: release@build}
  - {kind: saved_password, from: staff, to: [clerk@files, ci@build]}

goals:
  - {owner: archivist@files, file: /srv/archive/deeds.csv}
  - {owner: release@build, file: signing.csv}
  - {owner: billing@db, table: invoices}
  - {owner: root@db, file: escrow.csv}

traffic:
  - {do: login, via: [staff, clerk@files], to: archivist@files, per_minute: 30}
  - {do: query, via: [staff, clerk@files], to: billing@db, per_minute: 30}
  - {do: login, via: [staff, ci@build], to: [release@build, root@db], per_minute: 60}
  - {do: browse, to: web, per_minute: 2}
  - {do: login, to: app@web, per_minute: 1}
  - {do: login, from: app@web, by: trusted_key, to: clerk@files, per_minute: 2}
  - {do: login, by: open_admin_port, to: support@gate, per_minute: 1}
  - {do: login, from: clerk@files, by: loose_sudo, to: archivist@files, per_minute: 2}
  - {do: login, from: clerk@files, by: open_web_console, to: ci@build, per_minute: 1}
