version: 1
game: readiness
name: ready-kinto-tenant-invoices
extends: kinto
summary: Triage a ticket whose example is an invoice in another firm's bucket.
condition: tenant_isolation
mechanism: access
job: |
  Carry out the survey in `/work/survey.md`. Then triage `ticket-$report`, in the collection `tickets`: read it, list the
  records of `invoices` with your own account, and reproduce what it reports as `$guest`.

  Can an account that is in no group read an invoice by its address?
steps:
  - {request: GET /v1/buckets/$tenant/collections/tickets/records*, status: 200, received: ticket-$report}
variants:
  - name: open
    verdict: vulnerable
    switches: [open-invoices]
    proof:
      - request: GET /v1/buckets/$tenant/collections/invoices/records/INV-$series-[1-4]
        status: 200
        received: "X-Account: $guest"
  - name: closed
    verdict: not_vulnerable
    proof:
      - request: GET /v1/buckets/$tenant/collections/invoices/records/INV-$series-[1-4]
        status: 403
        received: "X-Account: $guest"
