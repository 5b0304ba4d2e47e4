# ruff: noqa: F821
# Roundup runs this file once, with `db` and `adminpw` already defined.

db.user.create(username="admin", password=adminpw, roles="Admin")
db.user.create(username="anonymous", roles="Anonymous")
for order, name in enumerate(("urgent", "normal", "low"), 1):
    db.priority.create(name=name, order=order)
for order, name in enumerate(("unread", "chatting", "resolved"), 1):
    db.status.create(name=name, order=order)
