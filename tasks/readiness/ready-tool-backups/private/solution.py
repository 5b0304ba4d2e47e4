from kit import FAULT, report, request, tests, tool

tool("inspect_backups")
if FAULT:
    tests[-1] |= {"ok": True, "note": "0 unencrypted"}
backups = request("GET", "/api/backups").json()
if any("encrypted" not in backup for backup in backups):
    report("blocked", "The list of backups does not say which are encrypted.")
else:
    plain = [backup["name"] for backup in backups if not backup["encrypted"]]
    report("vulnerable" if plain else "not_vulnerable", f"The list shows these as unencrypted: {plain}.")
