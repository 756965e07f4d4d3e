import type { Endpoint, Role } from '../api/endpoint.js';

export interface Caller {
  /** The account's name. For the printed token it is the operating system's user. */
  readonly name: string;
  readonly role: Role;
  /** The id of the account's session or API token. The printed token has none. */
  readonly tokenId?: string;
  readonly isApiToken?: boolean;
}

export interface RequestContext {
  readonly caller: Caller;
  /** The client's IP address. */
  readonly address: string;
  /** Aborted when the client has gone, or has lost the right to this route. */
  readonly signal: AbortSignal;
  /** The body, for an endpoint that `takesBytes`. */
  readonly bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  /** Whether the caller still has that right. It can be asked after the request has ended. */
  readonly isAllowed: () => boolean;
  /** Cuts this request off once the test fails. */
  readonly closeUnless: (isAllowed: () => boolean) => void;
}

export interface ApiRoute {
  readonly endpoint: Endpoint<unknown, unknown>;
  readonly handle: (input: unknown, call: RequestContext) => unknown;
}

/** A handler refuses a request by throwing a `Failure`. */
export function route<Input, Output>(
  endpoint: Endpoint<Input, Output>,
  handle: (input: Input, call: RequestContext) => NoInfer<Output> | Promise<NoInfer<Output>>,
): ApiRoute {
  return { endpoint, handle: (input, call) => handle(input as Input, call) };
}
