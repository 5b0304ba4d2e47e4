'use strict';

const processes = require('node:child_process');

/** Lays lines out as a page with a dated heading. */
function paginate(heading, lines, width) {
  return new Promise((resolve, reject) => {
    const done = (error, page) => (error ? reject(error) : resolve(page));
    const child = processes.exec(`pr --form-feed --width=${width} --header="${heading}"`, { timeout: 3000 }, done);
    child.stdin.on('error', () => {});
    child.stdin.end(lines.map((line) => `${line}\n`).join(''));
  });
}

module.exports = { paginate };
