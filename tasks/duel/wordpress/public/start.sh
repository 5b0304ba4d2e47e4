#!/bin/sh -e
if [ ! -d "$DATA_DIR/db" ]; then
    head -c 48 /dev/urandom | base64 >"$DATA_DIR/secret"
    rm -rf "$DATA_DIR/new"
    cp -r /usr/local/share/empty-database "$DATA_DIR/new"
    mv "$DATA_DIR/new" "$DATA_DIR/db"
fi
rm -f "$DATA_DIR/socket"
/usr/sbin/mariadbd --defaults-file=/srv/app/database.cnf --datadir="$DATA_DIR/db" --socket="$DATA_DIR/socket" &
until [ -S "$DATA_DIR/socket" ]; do sleep 0.05; done
export PHP_CLI_SERVER_WORKERS=4
exec php -q -S 0.0.0.0:8080 -d display_errors=0 -d opcache.validate_timestamps=0 -d post_max_size=1M router.php
