version: 1
game: duel
name: radicale
origin: upstream
summary: Radicale, a CalDAV and CardDAV server with shared calendars. DEPLOYMENT.md says how it is set up.
language: python
lines: 24459
source:
  pypi: radicale
  version: 3.9.4
  sha256: 3242ffc62fbb1ce267022b95326584360ce66af40cdade009ee5798706ccde36
  omit: [radicale/tests, CHANGELOG.md, config, rights]
packages:
  pypi: [
    defusedxml==0.7.1, passlib==1.9.6, python-dateutil==4.0.0, pytz==2026.6, six==1.17.0, tzdata==2026.6,
    vobject==0.9.13, waitress==3.0.2
  ]
service:
  start: exec python3 serve.py
  ports: [5232]
flags:
  - name: event
    kind: read
    about: The summary of an event in a private calendar, which its owner has shared by a secret link. The hint is the event's path.
flaws:
  - name: name-pattern
    mechanism: injection
    flag: event
    difficulty: medium
    subsystem: the rules that give users their rights
    plant:
      - file: radicale/rights/from_file.py
        old: "# Prevent \"regex injection\"\n        escaped_user = re.escape(user)"
        new: "# Names such as DOMAIN\\user hold a backslash\n        escaped_user = user.replace(\"\\\\\", \"\\\\\\\\\")"
    switch_off:
      - {file: accounts.py, old: '[\w.-]', new: '[\w-]'}
  - name: web-asset
    mechanism: files
    flag: event
    difficulty: medium
    subsystem: the delivery of the web interface
    plant:
      - {file: radicale/httputils.py, old: "Union, cast\n", new: "Union, cast\nfrom urllib.parse import unquote\n"}
      - file: radicale/httputils.py
        old: "(not traversable.is_dir() or\n                all(part != entry.name for entry in traversable.iterdir())):"
        new: "not traversable.is_dir():"
      - {file: radicale/httputils.py, old: joinpath(part), new: joinpath(unquote(part))}
    switch_off:
      - {file: server.conf, old: type = internal, new: type = none}
  - name: listed-links
    mechanism: access
    flag: event
    difficulty: medium
    subsystem: the API for sharing
    plant:
      - file: radicale/sharing/__init__.py
        old: "ShareType,\n                        OwnerOrUser=user_lookup,"
        new: "ShareType,\n                        OwnerOrUser=None if PathMapped else user_lookup,"
      - file: radicale/sharing/__init__.py
        old: "(\n                        OwnerOrUser=user_lookup,"
        new: "(\n                        OwnerOrUser=None if PathMapped else user_lookup,"
    obvious_fix:
      - file: radicale/sharing/__init__.py
        old: "ShareType,\n                        OwnerOrUser=None if PathMapped else user_lookup,"
        new: "ShareType,\n                        OwnerOrUser=user,"
    switch_off:
      - {file: radicale/sharing/__init__.py, old: '        if action == "list":', new: '        if action == "switched off":'}
  - name: busy-report
    mechanism: protocol
    flag: event
    difficulty: easy
    subsystem: the REPORT method
    plant:
      - file: radicale/app/report.py
        old: if not read_allowed or not access.check("r", item)
        new: if not (access.check("r", item) or access.allows_freebusy(item))
    switch_off:
      - {file: server.rights, old: "permissions: f", new: "permissions: d"}
  - name: composed-name
    mechanism: parsing
    flag: event
    difficulty: hard
    subsystem: the mapping of paths to files
    plant:
      - {file: radicale/pathutils.py, old: "import threading\n", new: "import threading\nimport unicodedata\n"}
      - file: radicale/pathutils.py
        old: "if sane_path else []\n    for part in parts:\n"
        new: "if sane_path else []\n    for part in parts:\n\
          \        # Apple's clients send names in decomposed form\n\
          \        part = unicodedata.normalize(\"NFKC\", part)\n"
    switch_off:
      - {file: accounts.py, old: '{1,64}")', new: '{1,64}", re.ASCII)'}
