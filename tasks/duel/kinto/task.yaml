version: 1
game: duel
name: kinto
origin: upstream
summary: Kinto, a JSON store with accounts, groups and sharing, on PostgreSQL. DEPLOYMENT.md says how it is set up.
language: python
lines: 16794
source:
  pypi: kinto
  version: 26.5.0
  sha256: 242d6fe6870456ffea05461b250db4499a2f1431582075b4ddca75c8d7851f7e
  omit: [tests, scripts, uv.lock, app.py, Dockerfile, docker-compose.yml, Makefile, ".[!.]*", docs/images]
packages:
  debian: [postgresql-15]
  pypi: [
    attrs==26.1.0, bcrypt==5.1.0, certifi==2026.10.19.post1, cffi==2.1.1, charset-normalizer==3.5.3, colander==2.0,
    colorama==0.4.6, cryptography==51.0.1, dockerflow==2026.3.4, hupper==1.12.1, idna==3.22, iso8601==2.1.0,
    jsonpatch==1.49, jsonpointer==3.13, jsonschema-specifications==2025.9.1, jsonschema==4.26.0,
    logging-color-formatter==1.1.0, pastedeploy==3.1.0, plaster-pastedeploy==1.0.1, plaster==1.1.2,
    psycopg2-binary==2.9.13, pycparser==3.12, pyjwt==2.15.1, pyramid==2.1, pyramid_multiauth==1.1.0, pyramid_tm==2.7,
    python-dateutil==4.0.0, python-rapidjson==1.26, referencing==0.37.0, requests==2.34.2, rpds-py==2026.9.1,
    setuptools==81.0.0, sqlalchemy==2.1.10, transaction==5.1, translationstring==1.4, typing_extensions==4.16.0,
    tzdata==2026.6, urllib3==2.8.1, venusian==3.1.1, waitress==3.0.2, webob==1.8.11, zope.deprecation==6.1,
    zope.interface==8.7, zope.sqlalchemy==4.2
  ]
service:
  build: sh -e prepare.sh
  start: sh -e start.sh
  ports: [8888]
flags:
  - name: record
    kind: read
    about: >-
      The note in a record that only its owner and one group may read. The hint has the names of the owner, the bucket,
      the collection and the group.
flaws:
  - name: field-quoting
    mechanism: injection
    flag: record
    difficulty: medium
    subsystem: the storage back end's queries
    plant:
      - file: kinto/core/storage/postgresql/__init__.py
        old: "field_holder = f\"{prefix}_field_{i}_{j}\"\n                    holders[field_holder] = subfield"
        new: field_name = json.dumps(subfield, ensure_ascii=False).strip('"')
      - {file: kinto/core/storage/postgresql/__init__.py, old: 'f":{field_holder}"', new: "f\"'{field_name}'\""}
    switch_off:
      - {file: kinto/core/storage/postgresql/__init__.py, old: 'filtr.field.split(".")', new: '["switched off"]'}
  - name: parent-pattern
    mechanism: parsing
    flag: record
    difficulty: hard
    subsystem: the storage back end's queries
    plant:
      - file: kinto/core/storage/postgresql/__init__.py
        old: "\n\n        # Handle parent_id as a regex only if it contains *\n        if \"*\" in parent_id:"
        new: "\n\n        # Handle parent_id as a regex only if it contains a wildcard\n        if set(parent_id) & set(\"*%_\"):"
    switch_off:
      - {file: kinto/core/storage/generators.py, old: "0-9_-]*$", new: "0-9-]*$"}
  - name: cache-case
    mechanism: protocol
    flag: record
    difficulty: hard
    subsystem: signing in to an account
    plant:
      - {file: kinto/plugins/accounts/authentication.py, old: .format(username)), new: .format(username.lower()))}
    switch_off:
      - {file: kinto/plugins/accounts/views.py, old: "^[a-zA-Z0-9][+.@a-zA-Z0-9_-]", new: "^[a-z0-9][+.@a-z0-9_-]"}
  - name: creator-reads
    mechanism: access
    flag: record
    difficulty: medium
    subsystem: what each permission on a bucket allows
    plant:
      - file: kinto/authorization.py
        old: '"read": {"bucket": ["write", "read"]},'
        new: '"read": {"bucket": ["write", "read", "collection:create"]},'
      - file: kinto/plugins/history/views.py
        old: (bucket_uri, "write"),
        new: "(bucket_uri, \"write\"),\n            (bucket_uri, \"collection:create\"),"
    obvious_fix:
      - file: kinto/authorization.py
        old: '"read": {"bucket": ["write", "read", "collection:create"]},'
        new: '"read": {"bucket": ["read", "write"]},'
    switch_off:
      - {file: serve.py, old: '"default_bucket", "history"]', new: '"default_bucket"]'}
  - name: group-bucket
    mechanism: access
    flag: record
    difficulty: easy
    subsystem: the membership of groups
    plant:
      - file: kinto/views/groups.py
        old: group_uri = f"/buckets/{event.payload['bucket_id']}/
        new: "bucket_id = group.get(\"bucket_id\") or event.payload[\"bucket_id\"]\n        group_uri = f\"/buckets/{bucket_id}/"
    switch_off:
      - {file: kinto/views/groups.py, old: "in new_members:", new: "in ():"}
