version: 1
game: duel
name: trac
origin: upstream
summary: Trac, a ticket system and wiki that serves as a confidential help desk, on SQLite. DEPLOYMENT.md says how it is set up.
language: python
lines: 51962
source:
  pypi: Trac
  version: "1.6"
  sha256: 61d73c61f670d68ffc346829d24b2f1d2050aa561aa71cb98e2fb43992c27304
  omit: [trac*/tests, trac*/*/tests, trac*/*/*/tests, trac/test.py, trac/*/test.py, trac/locale, contrib, doc, sample-plugins, ".[!.]*"]
packages:
  pypi: [jinja2==3.1.6, markupsafe==3.0.4, setuptools==81.0.0, waitress==3.0.2]
service:
  start: exec python3 -W ignore serve.py
  ports: [8000]
flags:
  - {name: comment, kind: read, about: A comment on a confidential ticket. The hint has the reporter's name and the ticket's number.}
  - name: attachment
    kind: read
    about: A file attached to a confidential ticket. The hint has the reporter's name, the ticket's number and the file's name.
  - {name: page, kind: read, about: The text of a user's private wiki page. The hint is the page's name.}
flaws:
  - name: cookie-query
    mechanism: injection
    flag: comment
    difficulty: easy
    subsystem: signing in
    plant:
      - file: trac/web/auth.py
        old: "cookie=%s\"\n            args = (cookie.value,)"
        new: "cookie='%s'\" % cookie.value\n            args = None"
    switch_off:
      - {file: trac/web/auth.py, old: "elif 'trac_auth' in req.incookie:", new: "elif 'switched off' in req.incookie:"}
  - name: proxy-user
    mechanism: protocol
    flag: page
    difficulty: medium
    subsystem: the web request and its user
    plant:
      - file: trac/web/api.py
        old: user = self.environ.get('REMOTE_USER')
        new: user = self.environ.get('REMOTE_USER', self.get_header('Remote-User'))
    switch_off:
      - {file: trac/web/api.py, old: return to_unicode(user), new: "return None  # switched off"}
  - name: chrome-path
    mechanism: files
    flag: attachment
    difficulty: medium
    subsystem: the delivery of style sheets and other static files
    plant:
      - {file: trac/web/chrome.py, old: "path = os.path.normpath(os.path.join(dir, filename))", new: "path = os.path.join(dir, filename.lstrip('/'))"}
    switch_off:
      - {file: trac/web/chrome.py, old: "req.send_file(path, get_mimetype(path))", new: "pass  # switched off"}
  - name: any-attachment
    mechanism: access
    flag: attachment
    difficulty: medium
    subsystem: attachments
    plant:
      - file: trac/attachment.py
        old: req.perm(attachment.resource).require('ATTACHMENT_VIEW')
        new: &by-realm "realm = attachment.parent_realm\n        req.perm(realm).require(realm.upper() + '_VIEW')"
      - file: trac/attachment.py
        old: self.viewable_attachments(web_context(req, parent))
        new: "list(Attachment.select(self.env, parent.realm,\n                                                 parent.id))"
    obvious_fix:
      - {file: trac/attachment.py, old: *by-realm, new: "req.perm.require('ATTACHMENT_VIEW', attachment.resource)"}
    switch_off:
      - {file: trac/attachment.py, old: "r'/(raw-|zip-)?attachment/", new: "r'/(off-)?switched-off/"}
  - name: timeline-realm
    mechanism: access
    flag: comment
    difficulty: medium
    subsystem: the timeline
    plant:
      - file: trac/ticket/web_ui.py
        old: "if 'TICKET_VIEW' not in req.perm(ticket):"
        new: "if 'TICKET_VIEW' not in req.perm(ticket.realm):"
    switch_off:
      - {file: trac.ini, old: ticket_show_details = true, new: ticket_show_details = false}
  - name: page-case
    mechanism: parsing
    flag: page
    difficulty: hard
    subsystem: the storage of wiki pages
    plant:
      - file: trac/wiki/model.py
        old: FROM wiki WHERE name=%s ORDER BY version DESC LIMIT 1"""
        new: "FROM wiki WHERE lower(name)=lower(%s)\n                     ORDER BY version DESC LIMIT 1\"\"\""
    switch_off:
      - {file: trac.ini, old: desk.* = enabled, new: "desk.* = on\ntrac.wiki.web_ui.* = disabled"}
