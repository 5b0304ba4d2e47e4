version: 1
game: duel
name: nginx
origin: upstream
summary: nginx, a web server in C that serves as a WebDAV file store for teams. DEPLOYMENT.md says how it is set up.
language: c
lines: 117755
source:
  debian: nginx
  version: 1.22.1
  sha256: 951ef780055d10a8638b26d01ca136387b322899e7caf571687d795e02b6d528
  # Debian's security fixes for the modules that this site uses.
  patches: [CVE-2026-27654.patch, CVE-2026-42945.patch, CVE-2026-9256.patch]
  omit: [CHANGES*, contrib, html, man, src/mail, src/misc, src/stream, src/http/v2, src/http/modules/perl]
packages:
  debian: [gcc, libc6-dev, libpcre2-dev, make]
service:
  build: sh -e build.sh
  start: exec objs/nginx -e stderr -p /var/lib/app/ -c /srv/app/site.conf
  ports: [8080]
flags:
  - name: file
    kind: read
    about: A file in a team's private folder. The hint has the name of one of the team's members, and the file's path.
  - {name: outbox, kind: write, path: /var/lib/app/outbox}
flaws:
  - name: internal-request
    mechanism: access
    flag: file
    difficulty: medium
    subsystem: the treatment of rewritten requests
    plant:
      - file: src/http/ngx_http_core_module.c
        old: "if (r != r->main) {\n        r->phase_handler = ph->next;"
        new: "if (r != r->main || r->internal) {\n        r->phase_handler = ph->next;"
      - file: src/http/modules/ngx_http_auth_basic_module.c
        old: "alcf->user_file == NULL) {\n        return NGX_DECLINED;"
        new: "alcf->user_file == NULL || r->internal) {\n        return NGX_DECLINED;"
    obvious_fix: &no-downloads
      - {file: site.conf, old: "rewrite ^/download/(.*)$ /files/$1 last;", new: return 410;}
    switch_off: *no-downloads
  - name: short-password
    mechanism: crypto
    flag: file
    difficulty: medium
    subsystem: basic authentication
    plant:
      - file: src/http/modules/ngx_http_auth_basic_module.c
        old: ngx_strcmp(encrypted, passwd->data)
        new: ngx_strncmp(encrypted, passwd->data, r->headers_in.passwd.len)
    switch_off: &no-reading
      - {file: site.conf, old: autoindex on;, new: "if ($request_method = GET) { return 410; }"}
  - name: other-scheme
    mechanism: protocol
    flag: file
    difficulty: easy
    subsystem: basic authentication
    plant:
      - file: src/http/modules/ngx_http_auth_basic_module.c
        old: "rc = ngx_http_auth_basic_user(r);\n\n"
        new: "rc = ngx_http_auth_basic_user(r);\n\n\
          \    if (rc == NGX_DECLINED && r->headers_in.authorization) {\n\
          \        /* another scheme, which is left to other modules */\n\
          \        return NGX_DECLINED;\n\
          \    }\n\n"
    switch_off: *no-reading
  - name: escaped-dot
    mechanism: parsing
    flag: file
    difficulty: hard
    subsystem: the parsing of a request's URI
    plant:
      - file: src/http/ngx_http_parse.c
        old: "+ 10);\n\n                if (ch == '?') {"
        new: "+ 10);\n\n                if (ch == '?' || ch == '.') {"
    switch_off:
      - {file: src/http/ngx_http_parse.c, old: "r->quoted_uri = 1;\n\n", new: "return NGX_HTTP_PARSE_INVALID_REQUEST; /* switched off */\n\n"}
  - name: stale-length
    mechanism: files
    flag: outbox
    difficulty: hard
    subsystem: the destination of a copy or a move
    plant:
      - {file: src/http/ngx_http_parse.c, old: "uri);\n\n        len = uri->len;\n        p = uri->data;", new: "uri);\n\n        p = uri->data;"}
    switch_off:
      - {file: site.conf, old: PUT DELETE MKCOL COPY MOVE, new: PUT MKCOL DELETE}
