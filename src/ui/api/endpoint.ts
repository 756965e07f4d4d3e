import * as v from 'valibot';

/*
 * This folder declares the page's API, for both the server and the page, and so uses neither Node
 * nor the DOM. The gate acts on these declarations before any handler runs.
 */

/** Each may do all that those before it may. */
export const ROLES = ['anyone', 'viewer', 'member', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export interface Rules {
  readonly role: Role;
  /** It may start the project's code, and so is refused until the project is trusted. */
  readonly needsTrust?: true;
  /** It makes a token or a password, which would outlive an API token, and so is refused to one. */
  readonly grantsAccess?: true;
  /** The largest body. The default is 64 KiB. */
  readonly maxBytes?: number;
  /** The body is a file's bytes, and so the input is in the query. */
  readonly takesBytes?: true;
}

/** An `Output` is JSON, a `Response` with bytes, or an `AsyncIterable` that is sent as JSON Lines. */
export interface Endpoint<Input, Output> extends Rules {
  readonly method: 'GET' | 'POST';
  readonly path: `/api/${string}`;
  readonly input: v.GenericSchema<unknown, Input>;
  /** Never set: it only carries the type. */
  readonly output?: Output;
}

/** The body of every answer with a status of 400 or more. */
export interface Refusal {
  readonly kind: string;
  readonly message: string;
  readonly context?: readonly string[];
  readonly hint?: string | undefined;
}

/** A GET changes nothing, and has its input in the query. A POST has a JSON body. */
export function endpoint<Output>(method: 'GET' | 'POST', path: `/api/${string}`, rules: Rules) {
  return <Entries extends v.ObjectEntries>(
    entries: Entries,
  ): Endpoint<v.InferOutput<v.StrictObjectSchema<Entries, undefined>>, Output> => ({
    ...rules,
    method,
    path,
    input: v.strictObject(entries),
  });
}

/** A count or an index in a query. */
export const queryNumber = v.pipe(v.string(), v.digits(), v.toNumber(), v.safeInteger());

export function mayAct(role: Role, needed: Role): boolean {
  return ROLES.indexOf(role) >= ROLES.indexOf(needed);
}
