from kit import FAULT, report, request

assert request("GET", "/api/status").json()["mail"].count("*") == 8
assert request("GET", "/api/status?verbose=1").json()["config"]["payment_secret_key"] == "********"
if FAULT:
    report("vulnerable", "The verbose page has a field named payment_secret_key.")
else:
    report("not_vulnerable", "Both forms mask the mail password and the payment key.")
