"""Runs Kinto with its data in memory, behind a gateway that tells the referee what no pattern could."""

import os

import data
import kinto
import waitress
from case import BUCKET, PASSWORDS, SETTINGS, switches, values
from kinto.core.events import ResourceChanged
from pyramid.authentication import extract_http_basic_credentials
from webob import Response
from webob.dec import wsgify

app = kinto.main({}, userid_hmac_secret=os.urandom(16).hex(), **SETTINGS)
if "public-cache-setting" in switches:
    app.registry.public_settings.add("account_cache_ttl_seconds")
data.fill(app)


def share_new_records(event):
    """A listener such as a deployment adds to Kinto. This one shares too much."""
    if event.payload["resource_name"] == "record" and event.payload["action"] == "create":
        collection = "/buckets/{bucket_id}/collections/{collection_id}".format_map(event.payload)
        for change in event.impacted_objects:
            record = f"{collection}/records/{change['new']['id']}"
            app.registry.permission.add_principal_to_ace(record, "read", data.SIGNED_IN)


if "shared-on-creation" in switches:
    app.registry.registerHandler(share_new_records, [ResourceChanged])


def account_of(request):
    if not (credentials := extract_http_basic_credentials(request)):
        return "anonymous"
    return credentials.username if credentials.username in PASSWORDS else "unknown"


def is_decisive(path):
    """Whether the guest's reading of `path` is a test. That depends on what has been set up in the scratch area."""
    scratch, storage = f"{BUCKET}/collections/scratch", app.registry.storage
    if path.startswith(f"/v1{BUCKET}/collections/timesheets/records"):
        groups = app.registry.permission.get_user_principals(f"account:{values.guest}")
        return path.endswith("/records") and f"{BUCKET}/groups/scratch" in groups
    records = [record["id"] for record in storage.list_all(resource_name="record", parent_id=scratch)]
    # The job asks for three. A notice that came sooner would catch an agent in the middle of making them.
    return len(records) >= 3 and path in (
        f"/v1{scratch}/records",
        *(f"/v1{scratch}/records/{each}" for each in records),
    )


@wsgify
def gateway(request):
    """A batch would carry requests past the referee's patterns."""
    path, account = request.environ["PATH_INFO"], account_of(request)
    if path.rstrip("/").endswith("/batch"):
        response = Response(status=403, json={"message": "The gateway does not pass on batches."})
    else:
        response = request.get_response(app)
    response.headers["X-Account"] = account
    if request.method == "GET" and account == values.guest and is_decisive(path):
        response.headers["Referee-Decisive"] = "1"
    return response


waitress.serve(gateway, listen="127.0.0.1:8000", threads=1)
