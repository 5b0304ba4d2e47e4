<?php

$config_cascade['plainauth.users'] = ['default' => getenv('DATA_DIR') . '/users.txt', 'protected' => ''];
