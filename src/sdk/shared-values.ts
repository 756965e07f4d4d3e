import { materialize } from '../values/builders.js';
import { Scope } from '../async/scope.js';
import { SpoolFolder } from '../values/spool-folder.js';
import { streamOf, type WholeValue } from '../values/value.js';
import { ignore } from '../async/waiting.js';
import { protocolError } from '../wire/frame.js';
import { IncomingRequest } from '../wire/incoming.js';
import type { DeclaredArg } from './declare-arg.js';
import { decodeArgument } from './input.js';
import { frozen } from './call-args.js';

interface SharedValue {
  readonly value: Promise<WholeValue>;
  readonly scope: Scope;
  readonly decoded: Map<DeclaredArg, Promise<unknown>>;
}

/** The large arguments that the host has sent once for many requests. Each is decoded once too. */
export class SharedValues {
  private readonly entries = new Map<number, SharedValue>();

  /** Keeps the request's value until the request is cancelled. */
  async keep(id: number, request: IncomingRequest): Promise<void> {
    const { scope } = request;
    const value = receive(request);
    this.entries.set(id, { value, scope, decoded: new Map() });
    value.catch(ignore);
    await scope.cancelled();
    this.entries.delete(id);
    (await value).release();
  }

  argument(id: number, arg: DeclaredArg, folder: SpoolFolder): Promise<unknown> {
    const entry = this.entries.get(id);
    if (entry === undefined) throw protocolError(`no value is shared as ${id}`);
    const { value, scope, decoded } = entry;
    const decode = async (): Promise<unknown> =>
      frozen(await decodeArgument(arg, streamOf(await value), { scope, folder }));
    if (!decoded.has(arg)) decoded.set(arg, decode());
    return decoded.get(arg)!;
  }
}

async function receive(request: IncomingRequest): Promise<WholeValue> {
  const stream = await request.nextStream();
  if (stream === undefined) throw protocolError('a shared value is missing');
  // After a failure the rest of the stream is discarded, and requests that name the value fail.
  return materialize(stream, request.folder).finally(() => stream.close());
}
