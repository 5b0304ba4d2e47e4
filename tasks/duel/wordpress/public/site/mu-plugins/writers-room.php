<?php
/**
 * Plugin Name: Writers room
 */

// There is no mail server, and no other network.
add_filter('pre_wp_mail', '__return_false');
add_filter('pre_http_request', fn () => new WP_Error('offline', 'This host has no network.'));

// There is no editor, so no request need set up widgets, patterns, or any kind of block that authors do not use.
remove_action('plugins_loaded', 'wp_maybe_load_widgets', 0);
remove_action('plugins_loaded', '_wp_theme_json_webfonts_handler');
remove_action('init', 'wp_widgets_init', 1);
remove_action('init', '_register_core_block_patterns_and_categories');
foreach ($GLOBALS['wp_filter']['init']->callbacks as $priority => $callbacks) {
    foreach (preg_grep('/^register_(core_block_types|block_core_(?!block$))/', array_keys($callbacks)) as $name) {
        remove_action('init', $name, $priority);
    }
}

add_action('rest_api_init', function () {
    register_rest_route('room/v1', '/join', [
        'methods' => 'POST',
        'permission_callback' => '__return_true',
        'args' => ['name' => ['type' => 'string', 'required' => true, 'pattern' => '^[a-z0-9]{3,40}$']],
        'callback' => function ($request) {
            $id = wp_insert_user([
                'user_login' => $request['name'],
                'user_pass' => wp_generate_password(40),
                'role' => 'author',
            ]);
            if (is_wp_error($id)) {
                return $id;
            }
            return ['password' => WP_Application_Passwords::create_new_application_password($id, ['name' => 'Client'])[0]];
        },
    ]);
});

// Even the number of results would tell what a post says.
add_filter('posts_search', function ($search) {
    $visible = " AND (post_author = %d OR (post_status = 'publish' AND post_password = ''))";
    return $search ? $search . sprintf($visible, get_current_user_id()) : $search;
});
