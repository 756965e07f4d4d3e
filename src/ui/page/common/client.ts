import type { Endpoint, Refusal } from '../../api/endpoint.js';

/** Unlike a cookie, this is not sent to the host's other ports. */
export const TOKEN_KEY = 'capdag.token';

export class Refused extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.message);
  }
}

/** For an endpoint that answers with bytes, or takes them. */
export async function request<Input>(
  { method, path }: Endpoint<Input, unknown>,
  input: Input,
  signal?: AbortSignal,
  bytes?: Blob,
): Promise<Response> {
  const token = localStorage.getItem(TOKEN_KEY);
  const headers = new Headers(token === null ? {} : { authorization: `Bearer ${token}` });
  const query = new URLSearchParams();
  const isJson = method === 'POST' && !bytes;
  if (method === 'POST')
    headers.set('content-type', isJson ? 'application/json' : 'application/octet-stream');
  if (!isJson) {
    for (const [name, value] of Object.entries(input as Record<string, string | undefined>))
      if (value !== undefined) query.set(name, value);
  }
  const body = isJson ? JSON.stringify(input) : bytes;
  const url = query.size > 0 ? `${path}?${query}` : path;
  const unreachable = (): never => {
    signal?.throwIfAborted();
    const hint = 'start `capdag ui` again, and open the address that it prints';
    throw new Refused({ kind: 'Unreachable', message: 'the server does not answer', hint });
  };
  const response = await fetch(url, { method, headers, body, signal }).catch(unreachable);
  // A proxy that cannot reach the server answers with a page of its own.
  if (!response.ok) throw new Refused((await response.json().catch(unreachable)) as Refusal);
  return response;
}

export async function call<Input, Output>(
  endpoint: Endpoint<Input, Output>,
  input: NoInfer<Input>,
  signal?: AbortSignal,
): Promise<Output> {
  return (await request(endpoint, input, signal)).json() as Promise<Output>;
}

/** Each stream holds one of the six connections that a browser allows for all tabs together. */
export async function* follow<Input, Line>(
  endpoint: Endpoint<Input, AsyncIterable<Line>>,
  input: NoInfer<Input>,
  signal: AbortSignal,
): AsyncGenerator<Line> {
  const { body } = await request(endpoint, input, signal);
  const reader = body!.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split('\n');
    lines[0] = rest + lines[0]!;
    rest = lines.pop()!;
    for (const line of lines) yield JSON.parse(line) as Line;
  }
}
