'use strict';

const net = require('node:net');
const { Exchange } = require('./exchange');
const { Session, Refused } = require('./session');

const MAX_LINE = 16 * 1024;
const MAX_BACKLOG = 1024 * 1024;
const data = process.env.DATA_DIR ?? '/var/lib/app';
const exchange = new Exchange(`${data}/journal`);

function serve(socket) {
  const send = (value) => {
    if (socket.writableLength > MAX_BACKLOG) socket.destroy();
    else if (socket.writable) socket.write(`${JSON.stringify(value)}\n`);
  };
  const session = new Session(exchange, `${data}/snapshots`, send);

  async function answer(line) {
    let request;
    try {
      request = JSON.parse(line);
      send({ id: request.id, ...(await session.perform(request)) });
    } catch (error) {
      const id = Object(request?.id) === request?.id ? null : request?.id;
      send({ id, error: error instanceof Refused ? error.message : 'that request cannot be served' });
    }
  }

  let unread = '';
  socket.setEncoding('utf8').setNoDelay().setTimeout(60000);
  socket.on('data', (chunk) => {
    const lines = (unread + chunk).split('\n');
    unread = lines.pop();
    if ([unread, ...lines].some((line) => line.length > MAX_LINE)) socket.destroy();
    else lines.forEach(answer);
  });
  socket.on('timeout', () => socket.destroy());
  socket.on('error', (error) => console.error(error.message));
  socket.on('close', () => session.leave());
}

net.createServer(serve).listen(1884, '0.0.0.0');
