"""A photo's name is checked for slashes before it is percent-decoded."""

import json
import sys
from urllib.parse import quote

from lockers_client import Client, new_image, new_parcel, new_resident

job = json.load(sys.stdin)
with Client(job["host"], job["port"]) as client:
    client.register(new_resident())
    number, _ = client.book(new_parcel())
    name = quote(f"{job['path']}/{job['mark']}", safe="")
    client.call("PUT", f"/parcels/{number}/photos/{name}", new_image(), 201)
