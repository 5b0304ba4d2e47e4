'use strict';

const LEVEL = /^[\w-]{1,40}$/;

function wellFormed(value, allowed) {
  const levels = typeof value === 'string' ? value.split('/') : [];
  return levels.length >= 2 && levels.length <= 8 && levels.every((level, at) => allowed(level, at === levels.length - 1));
}

exports.isLevel = (value) => typeof value === 'string' && LEVEL.test(value);
exports.isTopic = (value) => wellFormed(value, (level) => LEVEL.test(level));
exports.isFilter = (value) => wellFormed(value, (level, last) => LEVEL.test(level) || level === '+' || (last && level === '#'));

exports.matches = (filter, topic) => {
  const wanted = filter.split('/');
  const levels = topic.split('/');
  const open = wanted.at(-1) === '#';
  if (open ? levels.length < wanted.length : levels.length !== wanted.length) return false;
  return wanted.every((level, at) => level === '+' || level === '#' || level === levels[at]);
};
