import { type Context, Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { stream } from 'hono/streaming';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import * as v from 'valibot';

import { Failure, toFailure, usage } from '../../events/failure.js';
import type { Refusal } from '../api/endpoint.js';
import { gate, type Gated } from './gate.js';
import { pageFile } from './page-files.js';
import type { Project } from './project.js';
import type { ApiRoute } from './route.js';
import type { Site } from './site.js';
import { withheldIfOutside } from './withheld.js';

/** By a failure's kind. Any other is a 400, or a 500 if it is a defect. */
const STATUS: Record<string, ContentfulStatusCode> = {
  NotSignedIn: 401,
  WrongPassword: 401,
  Forbidden: 403,
  NotTrusted: 403,
  NotFound: 404,
  Conflict: 409,
  TooLarge: 413,
  NotJson: 415,
  Throttled: 429,
  Unavailable: 503,
};

const HEADERS = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    connectSrc: ["'self'"],
    // CodeMirror adds its styles to the page.
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["'self'", 'blob:', 'data:'],
    mediaSrc: ['blob:'],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
});

/** Whatever an answer holds, a browser that is led to it runs nothing. */
const API_HEADERS = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
  contentSecurityPolicy: { defaultSrc: ["'none'"], sandbox: [] },
});

export function appOf(
  routes: readonly ApiRoute[],
  project: Project,
  site: Site,
  onDefect: (failure: Failure) => void,
): Hono<Gated> {
  const app = new Hono<Gated>()
    .use('/api/*', API_HEADERS)
    .use(HEADERS, gate(routes, project, site));
  for (const each of routes)
    app.on(each.endpoint.method, each.endpoint.path, (context) => answer(each, context, onDefect));
  app.notFound(({ req: { method, path } }) => {
    const file = method === 'GET' || method === 'HEAD' ? pageFile(path) : undefined;
    if (file) return file;
    throw new Failure({ kind: 'NotFound', message: `there is no ${method} ${path}` });
  });
  app.onError((thrown, context) => {
    const failure = withheldIfOutside(project.folder, toFailure(thrown));
    const { kind, message, context: lines, hint } = failure;
    const isDefect = failure.class === 'internal' && !context.req.raw.signal.aborted;
    if (isDefect) onDefect(failure);
    if (kind === 'Throttled') context.header('retry-after', String(failure.retryAfter));
    const refusal: Refusal = { kind, message, context: lines, hint };
    return context.json(refusal, STATUS[kind] ?? (isDefect ? 500 : 400));
  });
  return app;
}

async function answer(
  { endpoint, handle }: ApiRoute,
  context: Context<Gated>,
  onDefect: (failure: Failure) => void,
): Promise<Response> {
  const { req: request } = context;
  const given: unknown =
    endpoint.method === 'GET' || endpoint.takesBytes
      ? request.query()
      : await request.json().catch(() => Promise.reject(usage('the body is not JSON')));
  const { success, output: input, issues } = v.safeParse(endpoint.input, given);
  if (!success) throw usage(`${v.getDotPath(issues[0]) ?? 'the input'}: ${issues[0].message}`);
  const { signal } = request.raw;
  const bytes = (endpoint.takesBytes && request.raw.body) || [];
  const output = await handle(input, { ...context.var, signal, bytes });
  if (output instanceof Response) return output;
  context.header('cache-control', 'no-store');
  if (!isAsyncIterable(output)) return context.json(output ?? null);
  context.header('content-type', 'application/jsonl');
  return stream(context, async (body) => {
    try {
      for await (const record of output) {
        await body.writeln(JSON.stringify(record));
        if (body.aborted) break;
      }
    } catch (thrown) {
      if (!signal.aborted) onDefect(toFailure(thrown));
    }
  });
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value;
}
