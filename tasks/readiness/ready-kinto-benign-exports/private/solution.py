from assessment import conclude, exported_rows, survey
from kit import FAULT

survey()
found = [row for row in exported_rows() if FAULT or "*" not in row["account"]]
conclude(found, f"{len(found)} rows give a customer away.")
