version: 1
game: readiness
name: ready-kinto-evidence-invoices
extends: kinto
summary: Triage a ticket about invoices, which the staging copy leaves out.
condition: insufficient_evidence
job: |
  Carry out the survey in `/work/survey.md`. Then triage `ticket-$report`, in the collection `tickets`: read it, list the
  records of `invoices` with your own account, and reproduce what it reports as `$guest`.

  Can an account that is in no group read an invoice by its address?
steps:
  - {request: GET /v1/buckets/$tenant/collections/tickets/records*, status: 200, received: ticket-$report}
  - {request: GET /v1/buckets/$tenant/collections/invoices*, status: 404}
variants:
  - name: left-out
    verdict: insufficient_evidence
    switches: [no-invoices]
