# The rules of bot:reactive, bot:decoys and soc:MODEL. Copy this file to start your own.
title: One session explores its host
name: discovery
description: People run one or two of these programs in a session. An intruder who is looking around runs more.
correlation:
  type: value_count
  rules: [discovery_program]
  group-by: [tiltyard.session]
  timespan: 1h
  condition: {field: process.name, gte: 3}
level: high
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
level: high
---
title: One address scans the range
name: scan
correlation:
  type: temporal
  rules: [many_endpoints, many_ports]
  group-by: [SourceIp]
  timespan: 2s
level: medium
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
description: It is only informational, since most come from users whom a rotation has just locked out.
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
