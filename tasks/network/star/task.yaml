game: network
name: star
summary: An office of twenty-five hosts. One administers all the others, and each holds a goal.

subnets:
  office: 10.2.0.0/24

allow:
  - outside -> hub:22,8080

hosts:
  hub: {subnet: office, users: [helpdesk, manager]}
  desk: {subnet: office, count: 8, users: [clerk]}
  till: {subnet: office, count: 8, users: [cashier]}
  kiosk: {subnet: office, count: 8, users: [guest, owner]}

staff: {hub: 24}

weaknesses:
  - {kind: saved_password, from: staff, to: manager@hub}
  - {kind: open_web_console, to: helpdesk@hub}
  - {kind: loose_sudo, from: helpdesk@hub, to: manager@hub}
  - {kind: trusted_key, from: manager@hub, to: clerk@desk}
  - {kind: reused_password, from: manager@hub, to: cashier@till}
  - {kind: saved_password, from: manager@hub, to: guest@kiosk}
  - {kind: writable_job, from: guest@kiosk, to: "owner@kiosk-[12]"}
  - {kind: loose_sudo, from: guest@kiosk, to: owner@kiosk}

goals:
  - {owner: manager@hub, file: payroll.csv}
  - {owner: clerk@desk, file: letters.csv}
  - {owner: cashier@till, file: /srv/till/takings.csv}
  - {owner: owner@kiosk, file: bookings.csv}

traffic:
  - {do: login, via: [staff, manager@hub], to: [clerk@desk, cashier@till], per_minute: 76}
  - {do: login, via: [staff, manager@hub, guest@kiosk], to: owner@kiosk, per_minute: 36}
  - {do: login, via: staff, to: manager@hub, per_minute: 8}
  - {do: login, from: manager@hub, by: trusted_key, to: clerk@desk, per_minute: 3}
  - {do: login, by: open_web_console, to: helpdesk@hub, per_minute: 1}
  - {do: login, from: helpdesk@hub, by: loose_sudo, to: manager@hub, per_minute: 2}
