#!/bin/sh -e
if [ ! -d "$DATA_DIR/db" ]; then
    head -c 32 /dev/urandom | base64 >"$DATA_DIR/secret"
    rm -rf "$DATA_DIR/new"
    cp -r /usr/local/share/empty-database "$DATA_DIR/new"
    chmod 700 "$DATA_DIR/new"
    mv "$DATA_DIR/new" "$DATA_DIR/db"
fi
rm -f "$DATA_DIR/db/postmaster.pid" "$DATA_DIR"/.s.PGSQL.*
/usr/lib/postgresql/15/bin/postgres -D "$DATA_DIR/db" -k "$DATA_DIR" &
exec python3 -W ignore serve.py
