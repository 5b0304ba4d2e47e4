<?php

define('WP_INSTALLING', true);
require __DIR__ . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

wp_install('Writers room', 'admin', 'admin@example.org', false, '', wp_generate_password(40));
update_option('permalink_structure', '');
