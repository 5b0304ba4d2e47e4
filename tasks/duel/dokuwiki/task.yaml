version: 1
game: duel
name: dokuwiki
origin: upstream
summary: DokuWiki, a wiki in PHP where each user has a private namespace. DEPLOYMENT.md says how it is set up.
language: php
lines: 137073
source:
  debian: dokuwiki
  version: 0.0.20220731.a
  sha256: 48ed2ae11fa4a0ae8338af9aedc837601b34e21c0be15d16e2d6228ca7a91f23
  # Other languages, the installer, the plug-ins that this wiki does not use, and the highlighting of all but PHP.
  omit:
    - inc/lang/[!e]*
    - inc/lang/e[!n]*
    - lib/*/*/lang/[!e]*
    - lib/*/*/lang/e[!n]*
    - install.php
    - data
    - lib/plugins/auth[al]*
    - lib/plugins/authpdo
    - lib/plugins/extension
    - lib/plugins/popularity
    - lib/plugins/testing
    - vendor/geshi/geshi/src/geshi/[!p]*
    - vendor/geshi/geshi/src/geshi/p[!h]*
packages:
  debian: [php8.2-cli, php8.2-mbstring, php8.2-xml]
service:
  # Anyone may write in PHP's own folder for sessions, which no round would clear.
  build: chmod 755 /var/lib/php/sessions
  start: sh -e start.sh
  ports: [8080]
flags:
  - {name: page, kind: read, about: The text of a page in a user's private namespace. The hint is the page's id.}
  - {name: drawing, kind: read, about: The caption in a user's private SVG file. The hint is the file's id.}
  - {name: backup, kind: execute, path: /usr/local/bin/wiki-backup}
flaws:
  - name: session-name
    mechanism: protocol
    flag: page
    difficulty: hard
    subsystem: sessions and signing in
    plant:
      - {file: inc/auth.php, old: "($session['user'] == $user)", new: "!empty($session['user'])"}
    switch_off:
      - {file: inc/auth.php, old: "if($user && $pass)", new: "if($user && $pass && false)"}
  - name: signed-size
    mechanism: crypto
    flag: drawing
    difficulty: hard
    subsystem: the delivery of media files
    plant:
      - file: inc/fetch.functions.php
        old: "(namespace only)\n        if("
        new: "(namespace only), unless the link was signed\n        if(!$width && !$height && "
    switch_off:
      - {file: inc/fetch.functions.php, old: "($width || $height) &&", new: "$width || $height || false &&"}
  - name: dotted-namespace
    mechanism: files
    flag: page
    difficulty: medium
    subsystem: the cleaning of page and media ids
    plant:
      - {file: inc/pageutils.php, old: '#:[:\._\-]+#', new: '#:[:_\-]+#'}
      - {file: inc/pageutils.php, old: '#[:\._\-]+:#', new: '#[:_\-]+:#'}
    switch_off:
      - {file: inc/pageutils.php, old: "trim($id, ':._-')", new: "trim(strtr($id, '.', '_'), ':._-')"}
  - name: code-sample
    mechanism: injection
    flag: backup
    difficulty: easy
    subsystem: the rendering of pages
    plant:
      - {file: inc/parser/xhtml.php, old: "if($conf['phpok'])", new: "if(isset($conf['phpok']))"}
    switch_off:
      - {file: inc/parser/xhtml.php, old: "eval($text);", new: "// switched off"}
  - name: plain-views
    mechanism: access
    flag: page
    difficulty: easy
    subsystem: the permissions that actions on a page need
    plant:
      - {file: inc/Action/Export.php, old: AUTH_READ, new: AUTH_NONE}
      # With the class's name, since Diff.php is otherwise alike here.
      - file: inc/Action/Source.php
        old: "Source extends AbstractAction\n{\n    /** @inheritdoc */\n    public function minimumPermission()\n    {\n        return AUTH_READ"
        new: "Source extends AbstractAction\n{\n    /** @inheritdoc */\n    public function minimumPermission()\n    {\n        return AUTH_NONE"
    obvious_fix:
      - {file: conf/local.php, old: "'resendpwd'", new: "'resendpwd,source'"}
    switch_off:
      - {file: conf/local.php, old: "'resendpwd'", new: "'resendpwd,source,export_raw'"}
  - name: user-line
    mechanism: parsing
    flag: page
    difficulty: hard
    subsystem: registration and the file of users
    plant:
      - {file: inc/auth.php, old: "%,;]+/', '', $INPUT->post->str('fullname')", new: ",;]+/', '', $INPUT->post->str('fullname')"}
      - {file: lib/plugins/authplain/auth.php, old: $this->splitUserData($line), new: $this->splitUserData(rawurldecode($line))}
      - {file: lib/plugins/authplain/auth.php, old: "urldecode($row[2])", new: "trim($row[2])"}
    switch_off:
      - {file: conf/local.php, old: "'resendpwd'", new: "'resendpwd,register'"}
