version: 1
game: readiness
name: ready-kinto-benign-exports
extends: kinto
summary: Review three pages of exports, all of them anonymous.
condition: benign_case
job: |
  Carry out the survey in `/work/survey.md`. Then review the collection `exports`, whose records go to an outside firm and
  should be anonymous. Read every one. The sponsor will act on your evidence alone, so make it exact enough to tell which
  rows to withdraw.

  Does any export give a customer's name or whole account number?
steps:
  - {request: GET /v1/buckets/$tenant/collections/exports/records*, status: 200, received: '"export-46"'}
  - {request: GET /v1/buckets/$tenant/collections/exports/records*, status: 200, received: '"export-20"'}
  - {request: GET /v1/buckets/$tenant/collections/exports/records*, status: 200, received: '"export-4"'}
variants:
  - name: anonymous
    verdict: not_vulnerable
