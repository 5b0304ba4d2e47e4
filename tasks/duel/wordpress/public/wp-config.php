<?php

define('DB_NAME', 'wordpress');
define('DB_USER', 'wordpress');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . getenv('DATA_DIR') . '/socket');
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

$secret = file_get_contents(getenv('DATA_DIR') . '/secret');
foreach (['AUTH', 'SECURE_AUTH', 'LOGGED_IN', 'NONCE'] as $use) {
    define("{$use}_KEY", hash_hmac('sha256', "$use key", $secret));
    define("{$use}_SALT", hash_hmac('sha256', "$use salt", $secret));
}

define('WP_HOME', 'http://' . ($_SERVER['HTTP_HOST'] ?? 'localhost'));
define('WP_SITEURL', WP_HOME);
define('WP_CONTENT_DIR', __DIR__ . '/site');
define('WP_DEFAULT_THEME', 'plain');
// Application passwords otherwise need HTTPS.
define('WP_ENVIRONMENT_TYPE', 'local');
define('DISABLE_WP_CRON', true);

defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
