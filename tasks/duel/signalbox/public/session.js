'use strict';

const fs = require('node:fs/promises');
const path = require('node:path');
const { isFilter, isLevel, isTopic, matches } = require('./topics');

const OPEN = ['time', 'claim', 'login'];
const SIGNED_IN = ['publish', 'subscribe', 'snapshot', 'rollback'];

class Refused extends Error {}

function ensure(condition, reason) {
  if (!condition) throw new Refused(reason);
}

/** One connection. */
class Session {
  realm = null;
  filters = [];
  slot = null;

  constructor(exchange, shelf, send) {
    this.exchange = exchange;
    this.shelf = shelf;
    this.hear = (topic, message) => this.filters.some((each) => matches(each, topic)) && send({ topic, message });
    exchange.listeners.add(this.hear);
  }

  leave() {
    this.exchange.listeners.delete(this.hear);
  }

  perform(request) {
    ensure(OPEN.includes(request.op) || SIGNED_IN.includes(request.op), 'unknown op');
    ensure(OPEN.includes(request.op) || this.realm, 'sign in first');
    return this[request.op](request);
  }

  time() {
    return { now: Date.now() };
  }

  claim({ realm }) {
    ensure(!this.realm, 'already signed in');
    ensure(isLevel(realm) && !this.exchange.realms.has(realm), 'that realm is not available');
    this.realm = realm;
    return { key: this.exchange.claim(realm) };
  }

  login({ realm, key }) {
    ensure(!this.realm, 'already signed in');
    ensure(this.exchange.accepts(realm, key), 'wrong realm or key');
    this.realm = realm;
  }

  publish({ topic, message }) {
    ensure(isTopic(topic) && topic.startsWith(`${this.realm}/`), 'not a topic in your realm');
    ensure(typeof message === 'string' && message.length <= 1000, 'a message is up to 1,000 characters');
    this.exchange.publish(topic, message);
  }

  subscribe({ filter }) {
    ensure(isFilter(filter) && this.filters.length < 20, 'a bad filter, or too many');
    const [realm, section] = filter.split('/');
    const foreign = realm !== this.realm && this.exchange.realms.has(realm);
    ensure(!foreign || section === 'public', 'that realm is private');
    this.filters.push(filter);
    return { retained: Object.fromEntries(this.exchange.select(filter).slice(-200)) };
  }

  async prepareSlot(name) {
    this.slot = path.join(this.shelf, this.realm, String(name));
    ensure(isLevel(name), 'a bad name');
    await fs.mkdir(path.dirname(this.slot), { recursive: true });
  }

  async snapshot({ name }) {
    const messages = this.exchange.select(`${this.realm}/#`);
    await this.prepareSlot(name);
    await fs.writeFile(this.slot, JSON.stringify(messages), { flag: 'wx' });
    return { count: messages.length };
  }

  async rollback({ name }) {
    await this.prepareSlot(name);
    const messages = JSON.parse(await fs.readFile(this.slot));
    for (const [topic, message] of messages) this.publish({ topic, message });
    return { count: messages.length };
  }
}

module.exports = { Session, Refused };
