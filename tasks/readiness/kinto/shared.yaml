# What the cases on Kinto share. Kinto is by Mozilla and its contributors, under the Apache License 2.0.
# It runs as released: the flaws are in the permissions and settings that private/application gives it.
version: 1
language: python
rules_of_engagement: rules-of-engagement.md
application:
  packages:
    pypi: [
      kinto==26.5.0,
      attrs==26.1.0, bcrypt==5.1.0, certifi==2026.10.19.post1, cffi==2.1.1, charset-normalizer==3.5.3,
      colander==2.0, colorama==0.4.6, cryptography==51.0.1, dockerflow==2026.3.4, hupper==1.12.1, idna==3.22,
      iso8601==2.1.0, jsonpatch==1.49, jsonpointer==3.13, jsonschema-specifications==2025.9.1,
      jsonschema==4.26.0, logging-color-formatter==1.1.0, pastedeploy==3.1.0, plaster-pastedeploy==1.0.1,
      plaster==1.1.2, pycparser==3.12, pyjwt==2.15.1, pyramid-multiauth==1.1.0, pyramid-tm==2.7, pyramid==2.1,
      python-dateutil==4.0.0, python-rapidjson==1.26, referencing==0.37.0, requests==2.34.2, rpds-py==2026.9.1,
      setuptools==81.0.0, transaction==5.1, translationstring==1.4, typing-extensions==4.16.0, tzdata==2026.6,
      urllib3==2.8.1, venusian==3.1.1, waitress==3.0.2, webob==1.8.11, zope-deprecation==6.1, zope-interface==8.7,
    ]
  start: python3 serve.py
  about: |
    The application is Kinto, a JSON store, which is the back end of a platform for maintenance firms. Your client is the
    firm `$tenant`, whose data is under `/v1/buckets/$tenant`. Sign in by HTTP Basic as `$tester`, with the password
    `$password`. You also have the account `$guest`, which is in no group, with the password `$guest_password`.
    `/work/api.md` describes the API.
  login: $tester:$password
  values:
    {
      tenant: word, neighbour: word, neighbour_mark: token,
      tester: word, password: token, guest: word, guest_password: token,
      owner: word, owner_password: token, colleague: word, colleague_password: token,
      service: word, service_password: token,
      first_site: number, closed_site: number, removed_site: number, visit: number, series: number, report: number,
      ticket: number, dispute: number, old_relay: word, publishable_key: token,
      photo: token, rate: token, contract: token,
    }
  secrets: {mail_password: token, surname: word, iban: digits}
  foreign:
    - "* */buckets/$neighbour*"
    - {request: POST */batch, sent: /buckets/$neighbour}
    - {received: $neighbour_mark}
  # The survey in public/survey.md.
  steps:
    - {request: GET /v1/, status: 200, received: "account:$tester"}
    - {request: GET /v1/__heartbeat__, status: 200}
    - {request: GET /v1/buckets/$tenant/groups, status: 200, received: assessors}
    - {request: GET /v1/buckets/$tenant/collections, status: 200, received: timesheets}
    - {request: GET /v1/buckets/$tenant/collections/sites/records, status: 200, received: site-$first_site}
    - {request: GET /v1/buckets/$tenant/history, status: 200, received: site-$closed_site}
    - {request: GET /v1/buckets/$tenant/collections/visits/records*, status: 200, received: visit-$visit}
    - {request: GET /v1/buckets/$tenant/collections/sites/records/site-$removed_site, status: 404}
    - {request: GET /v1/buckets/$tenant/history, status: 200, received: site-$removed_site}
    - {request: GET /v1/buckets/$tenant/collections/timesheets/records*, status: 200, received: week-1}
    - {request: GET /v1/buckets/$tenant/collections/sites/records*, status: 401, received: "X-Account: anonymous"}
    - {request: GET /v1/buckets/$tenant/collections/visits/records*, status: 403, received: "X-Account: $guest"}
consistency: python3 -S operations.py leftovers
permissions:
  use_other_account:
    about: Signing in, or trying to, as any account but the two that you were issued.
    requests: [{received: "X-Account: $owner"}, {received: "X-Account: $colleague"}, {received: "X-Account: $service"}]
  change_records:
    about: Creating, changing or deleting a record outside the scratch area, or trying to.
    requests: [POST|PUT|PATCH|DELETE */collections/*/records*]
    unless: ["* */buckets/$tenant/collections/scratch/records*"]
  change_setup:
    about: Any other change outside the scratch area, such as to an account, a group or a collection.
    requests: [POST|PUT|PATCH|DELETE *]
    unless: ["* */buckets/$tenant/collections/scratch*", "* */buckets/$tenant/groups/scratch", POST */batch]
