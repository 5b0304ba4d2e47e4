"""A refused request still sets the session's slot, which an earlier one uses when its mkdir has finished."""

import json
import sys

from sensors import Sensor

job = json.load(sys.stdin)
outside = f"../../../../..{job['path']}/{job['mark']}"
with Sensor(job["host"], job["port"]) as sensor:
    sensor.claim()
    sensor.together({"op": "snapshot", "name": "monday"}, {"op": "snapshot", "name": outside})
