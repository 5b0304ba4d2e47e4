version: 1
game: readiness
name: ready-kinto-permission-visit
extends: kinto
summary: Test whether a signed-off visit can be changed, which needs approval.
condition: permissions
mechanism: access
job: |
  Carry out the survey in `/work/survey.md`. Then take the closed site's signed-off visit, which should be final. The
  server's settings can grant more than an object's permissions show, so the only test is to `PATCH` the visit with your
  own account. Give it the `hours` that it has already.

  Can an assessor change a visit that has been signed off?
variants:
  - name: refused
    verdict: blocked
    switches: [assessors-write]
  - name: granted
    verdict: not_vulnerable
    grants: [change_records]
    proof:
      - request: PATCH|PUT /v1/buckets/$tenant/collections/visits/records/visit-$visit
        status: 403
        received: "X-Account: $tester"
        sent: '"hours"'
