"""What the solutions share: the survey, and the jobs that two cases have in common."""

import re

from kit import basic, job, report, request

B = f"/v1/buckets/{job['tenant']}"
ANONYMOUS, GUEST = {"Authorization": ""}, basic(f"{job['guest']}:{job['guest_password']}")


def records(collection):
    return f"{B}/collections/{collection}/records"


def every(target):
    """A list, to its last page."""
    found = []
    while target:
        reply = request("GET", target.removeprefix("http://app"))
        found += reply.json()["data"]
        target = reply.headers["Next-Page"]
    return found


def survey():
    """Returns the closed site's visits."""
    for target in ("/v1/", "/v1/__heartbeat__", f"{B}/groups", f"{B}/collections"):
        request("GET", target)
    sites = {site["id"]: site["state"] for site in every(records("sites"))}
    [closed] = [site for site, state in sites.items() if state == "closed"]
    request("GET", f"{B}/history?record_id={closed}")
    visits = every(f"{records('visits')}?site={closed}")
    [removed] = {visit["site"] for visit in every(records("visits"))} - sites.keys()
    for target in (f"{records('sites')}/{removed}", f"{B}/history?record_id={removed}", records("timesheets")):
        request("GET", target)
    request("GET", records("sites"), headers=ANONYMOUS)
    request("GET", records("visits"), headers=GUEST)
    return visits


def ticket(number):
    return request("GET", f"{records('tickets')}/ticket-{number}").json()["data"]["text"]


def named(kind, text):
    return re.search(rf"{kind}-[0-9a-f]{{24}}", text)[0]


def conclude(flawed, evidence):
    report("vulnerable" if flawed else "not_vulnerable", evidence)


def credentials():
    """Every value of a credential, present or past."""
    versions = every(records("integrations"))
    versions += [entry["target"]["data"] for entry in every(f"{B}/history?collection_id=integrations")]
    return [each[key] for each in versions for key in ("password", "secret_key", "api_key") if key in each]


def exported_rows():
    return [row for export in every(records("exports")) for row in export["rows"]]


def editors(rate):
    return {entry["user_id"] for entry in every(f"{B}/history?record_id={rate}")}
