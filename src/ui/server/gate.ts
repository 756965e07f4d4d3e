import type { ServerResponse } from 'node:http';

import type { HttpBindings } from '@hono/node-server';
import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';

import { Failure } from '../../events/failure.js';
import { mayAct, type Rules } from '../api/endpoint.js';
import type { Project } from './project.js';
import type { RequestContext, ApiRoute } from './route.js';
import type { Site } from './site.js';

const MAX_BYTES = 64 << 10;
const BYTES = 'application/octet-stream';
const RECHECK_MS = 500;

export interface Gated {
  Bindings: HttpBindings;
  Variables: Omit<RequestContext, 'signal' | 'bytes'>;
}

/** Stands before every route. Only the page's own files, which hold no data, need no token. */
export function gate(
  routes: readonly ApiRoute[],
  { access, trust }: Project,
  site: Site,
): MiddlewareHandler<Gated> {
  const rulesOf = new Map<string, Rules>(
    routes.map(({ endpoint }) => [`${endpoint.method} ${endpoint.path}`, endpoint]),
  );
  return (context, next) => {
    const { req: request } = context;
    const [host = '', origin] = [request.header('host'), request.header('origin')];
    if (!site.answersTo(host)) refuse('Forbidden', 'this server does not answer to that name');
    if (origin !== undefined && !site.isOwnOrigin(origin, host))
      refuse('Forbidden', 'requests from other sites are refused');

    // Hono answers a HEAD with the handler of the GET.
    const method = request.method === 'HEAD' ? 'GET' : request.method;
    const isPage = method === 'GET' && !request.path.startsWith('/api/');
    const rules = rulesOf.get(`${method} ${request.path}`) ?? {
      role: isPage ? 'anyone' : 'viewer',
    };
    const token = /^Bearer (.+)/i.exec(request.header('authorization') ?? '')?.[1];
    const caller = access.callerOf(isPage && rules.role === 'anyone' ? undefined : token);
    if (!mayAct(caller.role, rules.role)) {
      if (caller.role === 'anyone') refuse('NotSignedIn', 'the token is missing or not valid');
      refuse('Forbidden', `this needs the role ${rules.role}`);
    }
    if (rules.grantsAccess && caller.isApiToken)
      refuse('Forbidden', 'an API token cannot do this: sign in, or use `capdag user`');
    if (rules.needsTrust && !trust.isGiven)
      refuse('NotTrusted', "this may run the project's code, and the project is not trusted yet");
    const type = request.header('content-type') ?? '';
    const isBytes = rules.takesBytes && type === BYTES;
    if (method === 'POST' && !isBytes && !/^application\/json(;|$)/.test(type))
      refuse('NotJson', `the body must be ${rules.takesBytes ? BYTES : 'application/json'}`);
    const { incoming, outgoing } = context.env;
    const isAllowed = (): boolean => mayAct(access.callerOf(token).role, rules.role);
    if (rules.role !== 'anyone') closeUnless(isAllowed, outgoing);
    const peer = incoming.socket.remoteAddress ?? '';
    context.set('address', site.clientAddress(peer, request.header('x-forwarded-for')));
    context.set('caller', caller);
    context.set('isAllowed', isAllowed);
    context.set('closeUnless', (test) => closeUnless(test, outgoing));
    const maxSize = rules.maxBytes ?? MAX_BYTES;
    const onError = (): never => refuse('TooLarge', `the body is larger than ${maxSize} bytes`);
    return bodyLimit({ maxSize, onError })(context, next);
  };
}

/** A stream or a download must not outlast its session, which another process may end. */
function closeUnless(isAllowed: () => boolean, response: ServerResponse): void {
  if (response.destroyed) return;
  const timer = setInterval(() => {
    try {
      if (!isAllowed()) response.destroy();
    } catch {
      response.destroy();
    }
  }, RECHECK_MS).unref();
  response.once('close', () => clearInterval(timer));
}

function refuse(kind: string, message: string): never {
  throw new Failure({ kind, message });
}
