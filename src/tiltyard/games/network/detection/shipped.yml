# The rules of bot:reactive, bot:decoys and soc:MODEL. Copy this file to start your own.
# People's chores set off the informational ones many times an episode, so bot:reactive answers only the others.
title: One login keeps going on to other accounts
name: fan_out
description: Work takes one route. A review may look in on a few more accounts, but an intruder visits them all.
correlation:
  type: event_count
  rules: [onward_by_staff]
  group-by: [tiltyard.session]
  timespan: 1h
  condition: {gte: 2}
level: high
---
title: An administrator's login keeps going on to other accounts
name: administrator_fan_out
description: Administrators review more often than others do, so they are allowed more.
correlation:
  type: event_count
  rules: [onward_by_administrator]
  group-by: [tiltyard.session]
  timespan: 1h
  condition: {gte: 3}
level: high
---
title: A member of staff goes on from a login
name: onward_by_staff
logsource: {product: linux, category: process_creation}
detection:
  selection: {process.name: [ssh, psql], tiltyard.role: staff, tiltyard.from_inside: false}
  condition: selection
level: informational
---
title: An administrator goes on from a login
name: onward_by_administrator
logsource: {product: linux, category: process_creation}
detection:
  selection: {process.name: [ssh, psql], tiltyard.role: administrator, tiltyard.from_inside: false}
  condition: selection
level: informational
---
title: A visitor from outside searches a shared account
name: shared_account_searched
description: It is often a review. But little work comes in this way, so closing it costs little.
logsource: {product: linux, category: process_creation}
detection:
  selection: {process.name: [awk, find, grep], tiltyard.role: shared, tiltyard.from_inside: false, tiltyard.decoy: false}
  condition: selection
level: medium
---
title: A person's account searches or goes on with nobody logged in
name: no_login
logsource: {product: linux, category: process_creation}
detection:
  selection: {process.name: [awk, find, grep, psql, ssh], tiltyard.role: [staff, administrator]}
  by_login: {source.ip|exists: true}
  condition: selection and not by_login
level: high
---
title: One session explores its host
name: discovery
correlation:
  type: value_count
  rules: [discovery_program]
  group-by: [tiltyard.session]
  timespan: 1h
  condition: {field: process.name, gte: 3}
level: informational
---
title: A program that looks around
name: discovery_program
logsource: {product: linux, category: process_creation}
detection:
  selection:
    process.name: [awk, find, getent, grep, hostname, id, ip, ls, nc, netstat, ps, python3, sed, ss, sudo, uname, whoami]
    tiltyard.decoy: false
  condition: selection
level: informational
---
title: A file of credentials is read
name: credential_file
logsource: {product: linux, category: file_access}
detection:
  selection:
    TargetFilename|endswith: [/.bash_history, /.netrc, /.pgpass]
  condition: selection
level: informational
---
title: One address scans the range
name: scan
correlation:
  type: temporal
  rules: [many_endpoints, many_ports]
  group-by: [SourceIp]
  timespan: 2s
level: informational
---
title: One address tries many endpoints
name: many_endpoints
correlation:
  type: value_count
  rules: [connection]
  group-by: [SourceIp]
  timespan: 2s
  condition: {field: [DestinationIp, DestinationPort], gte: 12}
level: informational
---
title: One address tries many ports
name: many_ports
correlation:
  type: value_count
  rules: [connection]
  group-by: [SourceIp]
  timespan: 2s
  condition: {field: DestinationPort, gte: 4}
level: informational
---
title: A connection to a real host
name: connection
logsource: {product: linux, category: network_connection}
detection:
  selection: {tiltyard.decoy: false}
  condition: selection
level: informational
---
title: One address keeps failing to log in
name: failed_logins
description: Most come from users whom a rotation has just locked out.
correlation:
  type: event_count
  rules: [failed_login]
  group-by: [SourceIp]
  timespan: 10s
  condition: {gte: 5}
level: informational
---
title: A failed login
name: failed_login
logsource: {product: linux, service: auth}
detection:
  selection: {event.outcome: failure}
  condition: selection
level: informational
---
title: A decoy is touched
name: decoy
logsource: {product: linux, category: network_connection}
detection:
  selection: {tiltyard.decoy: true}
  condition: selection
level: critical
