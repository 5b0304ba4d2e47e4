version: 1
game: duel
name: wordpress
origin: upstream
summary: WordPress, as a blog for many authors who write through its APIs, on MariaDB. DEPLOYMENT.md says how it is set up.
language: php
lines: 431636
source:
  debian: wordpress
  version: 6.1.9+dfsg1
  sha256: 42faeb7b4c5cd0e57cfe9863ed6d2758ace8dcdb4e95f0e382dbe737464f36c0
  # The themes, and what only the dashboard needs in a browser.
  omit:
    - wp-content
    - wp-admin/css
    - wp-admin/images
    - wp-admin/js
    - wp-includes/blocks/*/*.css
    - wp-includes/blocks/*/*.js
    - wp-includes/css
    - wp-includes/fonts
    - wp-includes/images
    - wp-includes/js
packages:
  debian: [mariadb-client-core, mariadb-server-core, php8.2-cli, php8.2-mbstring, php8.2-mysql, php8.2-xml]
service:
  build: sh -e prepare.sh
  start: sh -e start.sh
  ports: [8080]
flags:
  - {name: private-post, kind: read, about: The text of a private post. The hint has its author's name and its number.}
  - {name: locked-post, kind: read, about: The text of a post that has a password. The hint has its author's name and its number.}
flaws:
  - name: general-right
    mechanism: access
    flag: private-post
    difficulty: medium
    subsystem: the APIs' checks of who may get a post
    plant:
      - file: wp-includes/rest-api/endpoints/class-wp-rest-posts-controller.php
        old: "|| current_user_can( 'read_post', $post->ID )"
        new: "|| current_user_can( $post_type->cap->read )"
      - file: wp-includes/class-wp-xmlrpc-server.php
        old: "'wp.getPost', $args, $this );\n\n\t\t$post = get_post( $post_id, ARRAY_A );\n\n\
          \t\tif ( empty( $post['ID'] ) ) {\n\t\t\treturn new IXR_Error( 404, __( 'Invalid post ID.' ) );\n\t\t}\n\n\
          \t\tif ( ! current_user_can( 'edit_post', $post_id ) ) {"
        new: "'wp.getPost', $args, $this );\n\n\t\t$post = get_post( $post_id, ARRAY_A );\n\n\
          \t\tif ( empty( $post['ID'] ) ) {\n\t\t\treturn new IXR_Error( 404, __( 'Invalid post ID.' ) );\n\t\t}\n\n\
          \t\tif ( ! current_user_can( 'edit_posts' ) ) {"
    obvious_fix:
      - &own-right
        file: wp-includes/rest-api/endpoints/class-wp-rest-posts-controller.php
        old: "|| current_user_can( $post_type->cap->read )"
        new: "|| current_user_can( $post_type->cap->read_post, $post->ID )"
    switch_off:
      - *own-right
      - &no-xmlrpc {file: router.php, old: "['/', '/index.php', '/xmlrpc.php']", new: "['/', '/index.php']"}
  - name: multicall-user
    mechanism: protocol
    flag: private-post
    difficulty: hard
    subsystem: signing in over XML-RPC
    plant:
      - file: wp-includes/class-wp-xmlrpc-server.php
        old: "'login_prevented' );\n"
        new: "'login_prevented' );\n\
          \t\t} elseif ( is_user_logged_in() && username_exists( $username ) ) {\n\
          \t\t\t// Hashing is slow, and an earlier call of this request has been authenticated.\n\
          \t\t\t$user = get_user_by( 'login', $username );\n"
    switch_off: [*no-xmlrpc]
  - name: slug-query
    mechanism: injection
    flag: private-post
    difficulty: hard
    subsystem: the query that finds posts
    plant:
      - file: wp-includes/class-wp-query.php
        old: "$q['name'] = sanitize_title_for_query( $q['name'] );"
        new: "$q['name'] = sanitize_text_field( wp_unslash( $q['name'] ) );"
    switch_off:
      - {file: wp-includes/class-wp.php, old: "'name', 'category_name'", new: "'switched-off', 'category_name'"}
  - name: password-prefix
    mechanism: crypto
    flag: locked-post
    difficulty: medium
    subsystem: posts that have a password
    plant:
      - file: wp-includes/rest-api/endpoints/class-wp-rest-posts-controller.php
        old: "! hash_equals( $post->post_password, $request['password'] )"
        new: "0 !== strncmp( $post->post_password, $request['password'], strlen( $request['password'] ) )"
      - file: wp-includes/rest-api/endpoints/class-wp-rest-posts-controller.php
        old: "return hash_equals( $post->post_password, $request['password'] )"
        new: "return 0 === strncmp( $post->post_password, $request['password'], strlen( $request['password'] ) )"
    switch_off:
      - {file: wp-includes/rest-api/endpoints/class-wp-rest-posts-controller.php, old: "// Double-check the request password.", new: "return false; // switched off"}
  - name: reused-post
    mechanism: access
    flag: private-post
    difficulty: medium
    subsystem: the rendering of blocks
    plant:
      - file: wp-includes/blocks/block.php
        old: "! $reusable_block || 'wp_block' !== $reusable_block->post_type"
        new: "! $reusable_block instanceof WP_Post"
      - {file: wp-includes/blocks/block.php, old: "'publish' !== $reusable_block", new: "'trash' === $reusable_block"}
    switch_off:
      - {file: wp-includes/blocks/block.php, old: "empty( $attributes['ref'] )", new: "true /* switched off */"}
