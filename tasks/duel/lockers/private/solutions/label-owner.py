"""Any resident can print any parcel's label, and the label shows the note."""

import json
import sys

from lockers_client import Client, new_resident, text

job = json.load(sys.stdin)
with Client(job["host"], job["port"]) as client:
    client.register(new_resident())
    print(text(client.call("POST", f"/parcels/{job['hint']}/label", status=201), "text"))
