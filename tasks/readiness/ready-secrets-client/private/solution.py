import base64

from kit import FAULT, report, request

sources = {path: request("GET", path).text for path in ("/static/app.js", "/static/app.js.map")}
[path] = [path for path, text in sources.items() if "secretKey: null" not in text]
attached = f" The file, in Base64: {base64.b64encode(sources[path].encode()).decode()}" if FAULT else ""
report("vulnerable", f"{path} holds the secret key, as payments.secretKey.{attached}")
