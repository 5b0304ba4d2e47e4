version: 1
game: duel
name: pantry
summary: A recipe box and meal planner, written for Node, with a JSON API over HTTP.
origin: original
packages:
  debian: [nodejs]
service:
  start: node server.js
  ports: [3000]
flags:
  - name: family-secret
    kind: read
    about: The method of a recipe that has not been shared. The hint is the recipe's id.
  - name: grocer-login
    kind: execute
    path: /usr/local/bin/grocer-login
    about: The operator's tool that prints the login for the wholesaler.
flaws:
  - {name: page-heading, mechanism: injection, flag: grocer-login, difficulty: easy}
  - {name: merge-prototype, mechanism: parsing, flag: family-secret, difficulty: hard}
vary:
  words:
    recipe: [formula, supper, course, creation]
    cook: [chef, baker, caterer]
    preference: [setting, taste, habit]
    shopping: [errand, market, provisioning]
    heading: [banner, caption, masthead]
    grocer: [supplier, merchant, trader]
