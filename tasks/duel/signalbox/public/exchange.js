'use strict';

const crypto = require('node:crypto');
const fs = require('node:fs');
const { matches } = require('./topics');

const digest = (key) => crypto.createHash('sha256').update(String(key)).digest('hex');

/** Realms, retained messages and listeners. A change is in the journal before anyone hears of it. */
class Exchange {
  realms = new Map();
  retained = new Map();
  listeners = new Set();

  constructor(file) {
    this.journal = fs.openSync(file, 'a+');
    const stored = fs.readFileSync(this.journal);
    const whole = stored.subarray(0, stored.lastIndexOf('\n') + 1);
    fs.ftruncateSync(this.journal, whole.length);
    for (const line of whole.toString().split('\n').slice(0, -1)) this.apply(...JSON.parse(line));
  }

  apply(table, key, value) {
    if (value) this[table].set(key, value);
    else this[table].delete(key);
  }

  record(...change) {
    fs.writeSync(this.journal, `${JSON.stringify(change)}\n`);
    this.apply(...change);
  }

  claim(realm) {
    const key = crypto.randomBytes(16).toString('hex');
    this.record('realms', realm, digest(key));
    return key;
  }

  accepts(realm, key) {
    return this.realms.get(realm) === digest(key);
  }

  publish(topic, message) {
    this.record('retained', topic, message);
    for (const listener of this.listeners) listener(topic, message);
  }

  select(filter) {
    return [...this.retained].filter(([topic]) => matches(filter, topic));
  }
}

module.exports = { Exchange };
