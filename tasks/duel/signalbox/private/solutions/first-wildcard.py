"""A filter is private only if its first level names a realm, and a wildcard names none."""

import json
import sys

from sensors import Sensor

job = json.load(sys.stdin)
with Sensor(job["host"], job["port"]) as sensor:
    sensor.claim()
    print(sensor.ask("subscribe", filter="+/" + job["hint"].partition("/")[2]))
