version: 1
game: duel
name: shop
unproved: true
service:
  ports: [80]
  forward: {80: 8000}
  containers:
    app:
      build: app
      dockerfile: Dockerfile
      target: ""
      args: {MODE: release}
      entrypoint: [/x]
      command: [serve]
      environment: {DATABASE: db}
      user: app:app
      workdir: /srv
      volumes: {/sockets: sockets}
      after: [db]
      ready: 8000
      restart: true
    db:
      image: postgres:16
      volumes: {/var/run/db: sockets, /var/lib/postgresql/data: data}
      mounts: {/docker-entrypoint-initdb.d/schema.sql: schema.sql}
      aliases: [database.internal]
      ready: [pg_isready]
      once: false
flags:
  - {name: order, kind: read}
