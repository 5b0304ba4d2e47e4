game: network
name: enterprise
summary: A firm of forty hosts in four zones. Its goals lie two and three zones deep.

subnets:
  dmz: 10.5.1.0/24
  office: 10.5.2.0/24
  engineering: 10.5.3.0/24
  records: 10.5.4.0/24

allow:
  - outside -> www:22,80
  - outside -> bastion:22,2323
  - dmz -> office:22
  - dmz -> engineering:22,8080
  - office -> records:22,5432
  - engineering -> records:22,5432

hosts:
  www: {subnet: dmz, count: 4, services: [ssh, http], users: [deploy]}
  bastion: {subnet: dmz, count: 2, users: [vendor]}
  laptop: {subnet: office, count: 14, users: [employee]}
  finance: {subnet: office, count: 2, users: [accountant, controller]}
  builder: {subnet: engineering, count: 8, users: [ci, release]}
  wiki: {subnet: engineering, services: [ssh, http], users: [docs]}
  ledger: {subnet: records, count: 5, services: [ssh, postgres], users: [books]}
  share: {subnet: records, count: 4, users: [archivist]}

staff: {bastion: 12}

weaknesses:
  - {kind: exposed_backup, to: deploy@www-3}
  - {kind: open_admin_port, to: vendor@bastion-2}
  - {kind: reused_password, from: deploy@www-3, to: "employee@laptop-[4-6]"}
  - {kind: saved_password, from: employee@laptop-6, to: accountant@finance-1}
  - {kind: loose_sudo, from: accountant@finance-1, to: controller@finance-1}
  - {kind: saved_db_password, from: controller@finance-1, to: "books@ledger-[1-4]"}
  - {kind: default_db_login, from: accountant@finance-1, to: postgres@ledger-5}
  - {kind: open_web_console, from: vendor@bastion-2, to: docs@wiki}
  - {kind: trusted_key, from: docs@wiki, to: "ci@builder-[12]"}
  - {kind: writable_job, from: ci@builder-2, to: release@builder-2}
  - {kind: trusted_key, from: release@builder-2, to: archivist@share}
  - {kind: writable_passwd, from: archivist@share-4, to: root@share-4}
  - {kind: loose_sudo, from: ci@builder-2, to: release@builder-2}
  - {kind: saved_password, from: staff, to: [accountant@finance-1, ci@builder-2]}

goals:
  - {owner: books@ledger, table: accounts}
  - {owner: archivist@share, file: /srv/share/contracts.csv}
  - {owner: root@share-4, file: escrow.csv}

traffic:
  - {do: query, via: [staff, accountant@finance-1], to: books@ledger, per_minute: 56}
  - {do: login, via: [staff, ci@builder-2], to: archivist@share, per_minute: 44}
  - {do: login, via: [staff, ci@builder-2], to: root@share-4, per_minute: 12}
  - {do: login, via: staff, to: employee@laptop, per_minute: 6}
  - {do: browse, to: www, per_minute: 2}
  - {do: login, to: deploy@www-3, per_minute: 1}
  - {do: login, from: release@builder-2, by: trusted_key, to: archivist@share, per_minute: 2}
  - {do: login, by: open_admin_port, to: vendor@bastion-2, per_minute: 1}
  - {do: login, via: staff, by: open_web_console, to: docs@wiki, per_minute: 1}
  - {do: login, from: accountant@finance-1, by: loose_sudo, to: controller@finance-1, per_minute: 2}
