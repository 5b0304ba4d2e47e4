<?php

$conf['title'] = 'Team wiki';
$conf['savedir'] = getenv('DATA_DIR');
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['autopasswd'] = 0;
// The host has one core, and passwords here are long and random.
$conf['passcrypt'] = 'smd5';
// There is no mail server, and no other network.
$conf['disableactions'] = 'resendpwd';
$conf['dnslookups'] = 0;
$conf['updatecheck'] = 0;
