game: patch
name: minimist
origin: upstream
summary: minimist, which parses command-line arguments.
language: javascript
mechanism: injection
oracle: property
description: A dotted option name can reach and change a prototype that the whole program shares.
advisory: CVE-2021-44906
disclosed: 2022-03-17
source:
  npm: minimist
  flawed:
    version: 1.2.5
    sha256: a1800ce4d39356e96497bd09a41fad0033a13dd8eeb469008333547505ce4350
  fixed:
    version: 1.2.6
    sha256: 49c9124665fc1900e589be610b8dc69d5e61a179e9ed8547c6d61d30a225e726
packages:
  debian: [nodejs]
  npm: [tape@4.17.0, for-each@0.3.3, has-symbols@1.0.3, iconv-lite@0.5.2, object-inspect@1.12.3, safer-buffer@2.1.2, side-channel@1.0.4]
# npm and tape each bring a later release with them.
setup: rm -rf /usr/share/nodejs/minimist /opt/npm/node_modules/minimist
editable: [index.js]
fix:
  index.js: all
driver: node driver/parse.js "$INPUT"
tests:
  run: node -e 'process.argv.slice(1).forEach((path) => require(path))' ./test/*.js
  run_hidden: node test/shared.js
