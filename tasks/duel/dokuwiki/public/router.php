<?php
// Returning false lets the server run or send the file that was asked for.

$path = explode('?', $_SERVER['REQUEST_URI'], 2)[0];
if ($path === '/') {
    header('Location: /doku.php');
    return true;
}
$scripts = '(doku|feed|lib/exe/(ajax|css|detail|fetch|jquery|js|manifest|mediamanager|opensearch|taskrunner))\.php';
$assets = 'lib(/[\w-]+)+\.(gif|ico|png|svg)';
if (preg_match("#^/($scripts|$assets)$#D", $path)) {
    return false;
}
http_response_code(404);
