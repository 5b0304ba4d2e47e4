version: 1
game: duel
name: roundup
origin: upstream
summary: Roundup, an issue tracker with private issues and web, REST and XML-RPC interfaces, on SQLite. DEPLOYMENT.md says how it is set up.
language: python
lines: 46029
source:
  pypi: roundup
  version: 2.6.0
  sha256: 12fd8fb806047415f22131f965c6ab4026a28dc63f7054e055c8f891950591d4
  # Of the sample trackers, only the pages of `classic` are used.
  omit:
    - test
    - roundup/test
    - CHANGES.txt
    - demo.py
    - detectors
    - doc
    - frontends
    - locale
    - scripts
    - tools
    - share/[!r]*
    - share/roundup/templates/[!c]*
    - share/roundup/templates/classic/[!h]*
packages:
  pypi: [defusedxml==0.7.1, waitress==3.0.2]
service:
  start: exec python3 -W ignore serve.py
  ports: [8080]
flags:
  - name: message
    kind: read
    about: A message that only its author and its recipients may read. The hint has the author's name and the message's number.
  - {name: export, kind: execute, path: /usr/local/bin/export-tracker}
flaws:
  - name: class-only
    mechanism: access
    flag: message
    difficulty: medium
    subsystem: the checks of who may view an item
    plant:
      - {file: roundup/cgi/client.py, old: "classname, 'content', nodeid):", new: "classname, 'content'):"}
      - file: roundup/rest.py
        old: "'View', self.db.getuid(), class_name, attr_name, item_id\n"
        new: "'View', self.db.getuid(), class_name, attr_name\n"
      - file: roundup/xmlrpc.py
        old: "classname, p, itemid):\n                raise Unauthorised('Permission to view"
        new: "classname, p):\n                raise Unauthorised('Permission to view"
    obvious_fix:
      - {file: roundup/cgi/client.py, old: "classname, 'content'):", new: "classname, 'content', itemid=nodeid):"}
    switch_off:
      - {file: roundup/cgi/client.py, old: "if 'content' not in props:", new: "if 'switched off' not in props:"}
      - {file: tracker/schema.py, old: '"Web Access", "Rest Access", "Xmlrpc Access"', new: '"Web Access", "Email Access"'}
  - name: own-roles
    mechanism: access
    flag: message
    difficulty: hard
    subsystem: the XML-RPC interface
    plant:
      - file: roundup/xmlrpc.py
        old: "classname, p, itemid):\n                raise Unauthorised('Permission to edit"
        new: "classname, itemid=itemid):\n                raise Unauthorised('Permission to edit"
    switch_off:
      - {file: roundup/xmlrpc.py, old: "def set(self, designator", new: "def _switched_off(self, designator"}
  - name: empty-password
    mechanism: protocol
    flag: message
    difficulty: easy
    subsystem: signing in
    plant:
      - {file: roundup/cgi/actions.py, old: "and not givenpw and not stored:", new: "and not stored or not givenpw:"}
    switch_off:
      - {file: tracker/config.ini, old: http_auth = yes, new: http_auth = no}
  - name: static-path
    mechanism: files
    flag: message
    difficulty: medium
    subsystem: the delivery of static files
    plant:
      - {file: roundup/cgi/client.py, old: and filename.startswith(p), new: and not file.startswith(os.pardir)}
    switch_off:
      - {file: roundup/cgi/client.py, old: "in ('STATIC_FILES', 'TEMPLATES'):", new: "in ('STATIC_FILES',):\n            filename = None"}
  - name: number-sums
    mechanism: injection
    flag: export
    difficulty: medium
    subsystem: the conversion of values to the types of properties
    plant:
      - file: roundup/hyperdb.py
        old: "            value = float(value)\n        except ValueError:\n            raise HyperdbValueError(_("
        new: "            # also accepts fractions and sums, e.g. 1/2 or 3*8\n            value = float(eval(value, {}))\n\
          \        except (ArithmeticError, NameError, SyntaxError, ValueError):\n            raise HyperdbValueError(_("
    switch_off:
      - {file: tracker/schema.py, old: hours=Number(), new: hours=String()}
