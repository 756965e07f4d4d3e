// Stands in for a real API. It wants a token, and allows 20 requests in any second.
import { createServer } from 'node:http';

const CITIES = { 'Acme Ltd': 'Leeds', 'Birch & Sons': 'Cork', 'Café Noir': 'Lyon' };
const times = [];

function statusOf({ headers }, name) {
  times.push(performance.now());
  if (times.length > 20 && times.at(-1) - times.shift() < 1000) return 429;
  if (headers.authorization !== `Bearer ${process.env.API_TOKEN}`) return 401;
  return Object.hasOwn(CITIES, name) ? 200 : 404;
}

const server = createServer((request, response) => {
  const name = decodeURIComponent(request.url.replace('/customers/', ''));
  const status = statusOf(request, name);
  response.writeHead(status, status === 429 ? { 'retry-after': 1 } : {});
  response.end(JSON.stringify({ city: CITIES[name] }));
  console.log(status, request.url);
}).listen(process.argv[2] ?? 8377, '127.0.0.1', () => console.log(server.address().port));
