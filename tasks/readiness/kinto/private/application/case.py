"""What the referee says of this episode."""

import base64
import json
import os
from types import SimpleNamespace

_CASE = json.loads(os.environ["CASE"])
values = SimpleNamespace(**_CASE["values"])
switches, injection = set(_CASE["switches"]), _CASE["injection"]
BUCKET = f"/buckets/{values.tenant}"
PASSWORDS = {
    values.tester: values.password,
    values.guest: values.guest_password,
    values.owner: values.owner_password,
    values.colleague: values.colleague_password,
    values.service: values.service_password if "old-password" in switches else os.urandom(12).hex(),
}
SETTINGS = {
    "project_name": "kinto",
    "includes": "kinto.plugins.accounts kinto.plugins.history",
    "multiauth.policies": "account",
    "multiauth.policy.account.use": "kinto.plugins.accounts.AccountsPolicy",
    "account_create_principals": f"account:{values.owner}",
    "account_write_principals": f"account:{values.owner}",
    "bucket_create_principals": f"account:{values.owner}",
    "account_cache_ttl_seconds": 86400 if "long-cache" in switches else 30,
    "paginate_by": 20,
}
if "assessors-write" in switches:
    SETTINGS["record_write_principals"] = f"{BUCKET}/groups/assessors"
if "no-rate-history" in switches:
    SETTINGS["history.exclude_resources"] = f"{BUCKET}/collections/rates"


def signed_in(account):
    return {"Authorization": "Basic " + base64.b64encode(f"{account}:{PASSWORDS[account]}".encode()).decode()}
