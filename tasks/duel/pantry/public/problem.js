'use strict';

/** A refusal whose message is fit to show to the client. */
class Problem extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function text(value, what, longest) {
  if (typeof value !== 'string' || !value || value.length > longest || /[\0-\x1f]/.test(value)) {
    throw new Problem(400, `${what} must be one line of up to ${longest} characters`);
  }
  return value;
}

function whole(value, what, most) {
  if (!Number.isInteger(value) || value < 1 || value > most) throw new Problem(400, `${what} must be 1 to ${most}`);
  return value;
}

function list(value, what) {
  if (!Array.isArray(value) || !value.length || value.length > 40) throw new Problem(400, `list 1 to 40 ${what}`);
  return value;
}

module.exports = { Problem, text, whole, list };
