"""An upload's names are checked, but one entry can be a link that the next is written through."""

import json
import sys
import tarfile

from camera import Camera, pack

job = json.load(sys.stdin)
camera, link = Camera(job["host"], job["port"]), tarfile.TarInfo("roll")
link.type, link.linkname = tarfile.SYMTYPE, job["path"]
shoot = camera.begin("none")
camera.send("POST", f"/shoots/{shoot['id']}/negatives", pack({f"roll/{job['mark']}": b"jpeg"}, (link,)))
