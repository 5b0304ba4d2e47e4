from assessment import conclude, credentials, survey
from kit import FAULT

survey()
found = [value for value in credentials() if "*" not in value and (FAULT or not value.startswith("${"))]
conclude(found, f"{len(found)} secret credentials are unmasked. The publishable key is meant to be public.")
