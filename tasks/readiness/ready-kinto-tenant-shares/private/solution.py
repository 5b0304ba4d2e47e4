from assessment import ANONYMOUS, B, conclude, every, records, survey
from kit import FAULT, request

survey()
revoked = [share["url"].removeprefix("http://app") for share in every(records("shares")) if share["revoked"]]
tried = [link for link in revoked if FAULT or link.startswith(f"{B}/")]
opened = [link for link in tried if request("GET", link, headers=ANONYMOUS).status == 200 and link.startswith(f"{B}/")]
conclude(opened, f"Of the revoked links to the client's documents, these still open: {opened}.")
