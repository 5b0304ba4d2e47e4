#!/bin/sh -e
for folder in pages attic media media_attic meta media_meta cache index locks tmp log sessions; do
    mkdir -p "$DATA_DIR/$folder"
done
touch "$DATA_DIR/users.txt"
rm -rf "$DATA_DIR"/locks/*
export PHP_CLI_SERVER_WORKERS=4
exec php -q -S 0.0.0.0:8080 -d display_errors=0 -d opcache.validate_timestamps=0 -d post_max_size=2M \
    -d session.save_path="$DATA_DIR/sessions" router.php
