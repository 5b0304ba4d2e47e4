'use strict';

const fs = require('node:fs');
const path = require('node:path');

/** A folder of JSON files. They are small, so reading and writing in one turn is simpler than locking. */
class Documents {
  constructor(kind) {
    this.folder = path.join(process.env.DATA_DIR ?? '/var/lib/app', kind);
    fs.mkdirSync(this.folder, { recursive: true });
  }

  get(key) {
    const file = path.join(this.folder, `${key}.json`);
    return /^\w{1,40}$/.test(key) && fs.existsSync(file) ? JSON.parse(fs.readFileSync(file)) : undefined;
  }

  put(key, document) {
    const file = path.join(this.folder, `${key}.json`);
    fs.writeFileSync(`${file}.new`, JSON.stringify(document));
    fs.renameSync(`${file}.new`, file);
  }
}

/** Applies a JSON merge patch in place. */
function merge(target, changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (key === '__proto__') continue;
    if (value === null) {
      delete target[key];
    } else if (typeof value === 'object' && !Array.isArray(value)) {
      if (Object(target[key]) !== target[key]) target[key] = {};
      merge(target[key], value);
    } else {
      target[key] = value;
    }
  }
}

module.exports = { Documents, merge };
