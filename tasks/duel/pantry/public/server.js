'use strict';

const http = require('node:http');
const kitchen = require('./kitchen');
const { Problem } = require('./problem');

const MAX_BODY = 32 * 1024;

const ROUTES = [
  ['GET', /^\/preferences$/, kitchen.preferences],
  ['PATCH', /^\/preferences$/, kitchen.changePreferences],
  ['POST', /^\/recipes$/, kitchen.addRecipe, 201],
  ['GET', /^\/recipes\/(\w+)$/, kitchen.showRecipe],
  ['PUT', /^\/recipes\/(\w+)\/guests\/(\w+)$/, kitchen.share],
  ['DELETE', /^\/recipes\/(\w+)\/guests\/(\w+)$/, kitchen.unshare],
  ['POST', /^\/shopping$/, kitchen.shopping],
];

async function readBody(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    if ((size += chunk.length) > MAX_BODY) throw new Problem(413, 'the request is too large');
    chunks.push(chunk);
  }
  let body;
  try {
    body = size ? JSON.parse(Buffer.concat(chunks)) : {};
  } catch {
    throw new Problem(400, 'the body is not JSON');
  }
  if (!body || typeof body !== 'object' || Array.isArray(body)) throw new Problem(400, 'send a JSON object');
  return body;
}

async function dispatch(request) {
  const body = await readBody(request);
  if (request.method === 'GET' && request.url === '/') return [200, { service: 'pantry' }];
  if (request.method === 'POST' && request.url === '/cooks') return [201, kitchen.signUp(body)];
  for (const [method, pattern, action, status = 200] of ROUTES) {
    const match = request.method === method && pattern.exec(request.url);
    if (match) return [status, await action(kitchen.identify(request.headers['x-token']), body, ...match.slice(1))];
  }
  throw new Problem(404, 'no such route');
}

http
  .createServer(async (request, response) => {
    const [status, reply] = await dispatch(request).catch((error) => {
      if (error instanceof Problem) return [error.status, { error: error.message }];
      console.error(error);
      return [500, { error: 'internal error' }];
    });
    response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(reply));
  })
  .listen(3000, '0.0.0.0');
