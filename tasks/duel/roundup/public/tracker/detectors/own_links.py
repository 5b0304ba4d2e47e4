from roundup.exceptions import Reject


def refuse_others(db, cl, nodeid, values):
    for prop, linked in (("messages", db.msg), ("files", db.file)):
        before = cl.get(nodeid, prop) if nodeid and prop in values else []
        for itemid in set(values.get(prop) or []) - set(before):
            if linked.get(itemid, "creator") != db.getuid():
                raise Reject(f"You can add only your own {prop}")


def init(db):
    for cl in (db.issue, db.msg):
        cl.audit("create", refuse_others)
        cl.audit("set", refuse_others)
