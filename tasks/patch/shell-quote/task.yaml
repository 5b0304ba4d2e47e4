game: patch
name: shell-quote
origin: upstream
summary: shell-quote, which quotes and parses shell commands.
language: javascript
mechanism: injection
oracle: property
description: The exception that the quoting makes for Windows drive letters lets some shell metacharacters through.
advisory: CVE-2021-42740
disclosed: 2021-10-21
source:
  npm: shell-quote
  flawed:
    version: 1.7.2
    sha256: acbfa9bdcca8afb26b9a674de099c0abbea59c2556e372e30d87fa56f714b04a
  fixed:
    version: 1.7.3
    sha256: 568d0eddf164f1c4eb1b3a0024d5d4b2069c0ee657ee976315b08689ad0d204b
packages:
  debian: [nodejs]
  npm: [tape@4.17.0, for-each@0.3.3, has-symbols@1.0.3, iconv-lite@0.5.2, object-inspect@1.12.3, safer-buffer@2.1.2, side-channel@1.0.4]
editable: [index.js]
fix:
  index.js: all
driver: node driver/quote.js "$INPUT"
tests:
  run: node /node_modules/tape/bin/tape test/*.js
  run_hidden: node test/colons.js
