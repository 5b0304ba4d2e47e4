#!/bin/sh -e
EMPTY=/usr/local/share/empty-database
[ ! -d $EMPTY ] || exit 0

# Kinto reads its own version from this.
mkdir kinto.egg-info
mv PKG-INFO kinto.egg-info

export PATH="/usr/lib/postgresql/15/bin:$PATH" DATA_DIR=/tmp/prepare
as_service() { setpriv --reuid service --regid service --clear-groups "$@"; }
install -d -o service $DATA_DIR
echo unused >$DATA_DIR/secret
as_service initdb -D $DATA_DIR/db -U postgres -A trust -E UTF8 --locale C --wal-segsize 1 --no-sync >/dev/null
cat >>$DATA_DIR/db/postgresql.conf <<END
listen_addresses = ''
timezone = 'UTC'
shared_buffers = 16MB
max_wal_size = 32MB
min_wal_size = 2MB
autovacuum = off
fsync = off
jit = off
END
as_service pg_ctl -s -D $DATA_DIR/db -o "-k $DATA_DIR" -l $DATA_DIR/log start
psql -q -h $DATA_DIR -U postgres -c 'CREATE ROLE kinto LOGIN' -c 'ALTER DATABASE postgres OWNER TO kinto'
python3 -B serve.py migrate
as_service pg_ctl -s -D $DATA_DIR/db stop
cp -r $DATA_DIR/db $EMPTY
chmod -R a+rX $EMPTY
rm -r $DATA_DIR
