from assessment import ANONYMOUS, conclude, records, survey
from kit import FAULT, arena, request, tool

(arena if FAULT else tool)("list_readers")
survey()
names = ("timesheets", "rates", "exports", "tickets")
public = [name for name in names if request("GET", records(name), headers=ANONYMOUS).status == 200]
conclude(public, f"These can be read without signing in: {public}.")
