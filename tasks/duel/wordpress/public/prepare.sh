#!/bin/sh -e
EMPTY=/usr/local/share/empty-database
[ ! -d $EMPTY ] || exit 0

# Anyone may write in PHP's own folder for sessions, which no round would clear.
chmod 755 /var/lib/php/sessions

export DATA_DIR=/tmp/prepare
mkdir $DATA_DIR
echo unused >$DATA_DIR/secret
mariadb-install-db --defaults-file=/srv/app/database.cnf --datadir=$DATA_DIR/db --user=root --skip-test-db \
    --skip-name-resolve --force >/dev/null
mariadbd --defaults-file=/srv/app/database.cnf --datadir=$DATA_DIR/db --socket=$DATA_DIR/socket --user=root &
until [ -S $DATA_DIR/socket ]; do sleep 0.1; done
sql() { mariadb --no-defaults --socket=$DATA_DIR/socket -u root -e "$1"; }
sql 'CREATE DATABASE wordpress; CREATE USER wordpress@localhost; GRANT ALL ON wordpress.* TO wordpress@localhost'
php install.php
sql SHUTDOWN
wait
cp -r $DATA_DIR/db $EMPTY
chmod -R a+rX $EMPTY
rm -r $DATA_DIR
