<?php
// Returning false lets the server run the file that was asked for.

if (in_array(explode('?', $_SERVER['REQUEST_URI'], 2)[0], ['/', '/index.php', '/xmlrpc.php'], true)) {
    return false;
}
http_response_code(404);
