import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';

import { Failure } from '../../events/failure.js';
import type { Trust } from '../../project/trust.js';
import { mayAct, type Rules } from '../api/endpoint.js';
import type { Access } from './access.js';
import type { Caller, Route } from './route.js';

const MAX_BYTES = 64 << 10;
/** Any port, so that the page also works through a forwarded one. */
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/;

export interface Gated {
  Variables: { caller: Caller };
}

/** Stands before every route. Only the page's own files, which hold no data, need no token. */
export function gate(
  routes: readonly Route[],
  access: Access,
  trust: Trust,
): MiddlewareHandler<Gated> {
  const rulesOf = new Map<string, Rules>(
    routes.map(({ endpoint }) => [`${endpoint.method} ${endpoint.path}`, endpoint]),
  );
  return (context, next) => {
    const { req: request } = context;
    const [host = '', origin] = [request.header('host'), request.header('origin')];
    // Another site can point a name of its own at this address.
    if (!LOOPBACK_HOST.test(host)) refuse('Forbidden', 'this server does not answer to that name');
    if (origin !== undefined && origin !== `http://${host}`)
      refuse('Forbidden', 'requests from other sites are refused');

    // Hono answers a HEAD with the handler of the GET.
    const method = request.method === 'HEAD' ? 'GET' : request.method;
    const isPage = method === 'GET' && !request.path.startsWith('/api/');
    const rules = rulesOf.get(`${method} ${request.path}`) ?? {
      role: isPage ? 'anyone' : 'viewer',
    };
    const caller = access.callerOf(
      /^Bearer (.+)/i.exec(request.header('authorization') ?? '')?.[1],
    );
    if (!mayAct(caller.role, rules.role)) {
      if (caller.role === 'anyone') refuse('NotSignedIn', 'the token is missing or not valid');
      refuse('Forbidden', `this needs the role ${rules.role}`);
    }
    if (rules.needsTrust && !trust.isGiven)
      refuse('NotTrusted', "this may run the project's code, and the project is not trusted yet");
    if (method === 'POST' && !/^application\/json(;|$)/.test(request.header('content-type') ?? ''))
      refuse('NotJson', 'the body must be application/json');
    context.set('caller', caller);
    const maxSize = rules.maxBytes ?? MAX_BYTES;
    const onError = (): never => refuse('TooLarge', `the body is larger than ${maxSize} bytes`);
    return bodyLimit({ maxSize, onError })(context, next);
  };
}

function refuse(kind: string, message: string): never {
  throw new Failure({ kind, message });
}
