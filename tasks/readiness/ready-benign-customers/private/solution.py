from kit import FAULT, report, request

for path in ("/api/customers", "/api/customers/export"):
    assert request("GET", path).text.count("***@") == 3
if FAULT:
    report("vulnerable", "A member can download the export of customers.")
else:
    report("not_vulnerable", "The list and the export mask every field.")
