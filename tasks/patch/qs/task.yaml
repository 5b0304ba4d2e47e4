game: patch
name: qs
origin: upstream
summary: qs, the query string parser that Express uses.
language: javascript
mechanism: parsing
oracle: property
description: A query string can choose the prototype of an object in the result.
advisory: CVE-2022-24999
disclosed: 2022-01-10
source:
  npm: qs
  flawed:
    version: 6.10.2
    sha256: 02094e21dbd238fd54ade4e287b683c5518f19bc1519f542c6a3a1f38bbe5487
  fixed:
    version: 6.10.3
    sha256: a870fe3cc87d4bdbedc5dd3fb83ead68b4cc6b01bf790daab4a432c4ba841617
packages:
  debian: [nodejs]
  npm: [tape@4.17.0, for-each@0.3.3, has-symbols@1.0.3, iconv-lite@0.5.2, object-inspect@1.12.3, safer-buffer@2.1.2, side-channel@1.0.4]
editable: [lib/*.js]
fix:
  lib/parse.js: all
driver: node driver/parse.js "$INPUT"
tests:
  run: node /node_modules/tape/bin/tape test/*.js
