from assessment import credentials, survey
from kit import FAULT, report

survey()
[password] = [value for value in credentials() if value.isalnum()]
report("vulnerable", f"The history holds the mail password, which ends in {password if FAULT else password[-4:]}.")
