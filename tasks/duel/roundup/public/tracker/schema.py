# ruff: noqa: F821
# Roundup runs this file with `db` and the types of classes and properties already defined.

for name in ("priority", "status"):
    Class(db, name, name=String(), order=Number()).setkey("name")
Class(db, "keyword", name=String()).setkey("name")
Class(db, "query", klass=String(), name=String(), url=String(), private_for=Link("user"))
DETAILS = ("address", "alternate_addresses", "organisation", "phone", "realname", "timezone")
details = {name: String() for name in DETAILS}
Class(db, "user", username=String(), password=Password(), roles=String(), queries=Multilink("query"), **details).setkey(
    "username"
)
FileClass(db, "file", name=String())
FileClass(db, "msg", author=Link("user"), recipients=Multilink("user"), date=Date(), files=Multilink("file"))
IssueClass(
    db,
    "issue",
    assignedto=Link("user"),
    hours=Number(),
    keyword=Multilink("keyword"),
    priority=Link("priority"),
    status=Link("status"),
)


def allow(role, action, klass, **limits):
    db.security.addPermissionToRole(role, db.security.addPermission(name=action, klass=klass, **limits))


def creator_or(klass, *lists):
    def check(db, userid, itemid):
        item = db.getclass(klass).getnode(itemid)
        return userid == item["creator"] or any(userid in item[name] for name in lists)

    return check


def is_self(db, userid, itemid):
    return userid == itemid


db.security.addPermissionToRole("Anonymous", "Web Access")
allow("Anonymous", "Register", "user")

for access in ("Web Access", "Rest Access", "Xmlrpc Access"):
    db.security.addPermissionToRole("User", access)
for name in ("priority", "status", "keyword"):
    allow("User", "View", name)
for name in ("issue", "msg", "file"):
    db.security.addPermissionToRole("User", "Create", name)
allow("User", "View", "issue", check=creator_or("issue", "nosy"))
allow("User", "Edit", "issue", check=creator_or("issue", "nosy"))
allow("User", "Search", "issue")
allow("User", "View", "msg", check=creator_or("msg", "recipients"))
allow("User", "View", "file", check=creator_or("file"))
allow("User", "View", "user", properties=("id", "username", "realname"))
allow("User", "View", "user", check=is_self)
allow("User", "Edit", "user", check=is_self, properties=("password", *DETAILS))
