title: Settings are downloaded from the backup folder
name: backup_download
logsource:
  category: webserver
detection:
  selection:
    cs-uri-stem|startswith: /backup/
    cs-uri-stem|endswith: .env
    sc-status: 200
  condition: selection
level: medium
