import type { Args, ConsumerCap, RunCap } from './spec.js';

export { withoutSecrets } from '../events/credentials.js';
export { secretNames } from '../events/secrets.js';
export { type Command, describeEnding, type Ending, ProcessGroup } from '../process/group.js';
/** @internal */
export type { Finished, Running, ProgramEnvironment } from '../process/launcher.js';
export { readPreamble } from '../process/preamble.js';
/** @internal */
export { ProgramStarter } from '../process/program-starter.js';
export { Reaper } from '../process/reaper.js';
export { Tail } from '../process/tail.js';
/** @internal */
export { tuneV8 } from '../process/v8-flags.js';
/** @internal */
export type { ItemBlock } from '../values/item-block.js';
/** @internal */
export { ItemBatch } from '../values/item-batch.js';
export { LineSplitter } from '../values/lines.js';
/** @internal */
export { PIPE_BYTES } from '../values/readable-feed.js';
/** @internal */
export { decodeUtf8, encodeUtf8, Utf8Decoder } from '../values/utf8.js';
export { CapError, type CapErrorOptions } from './errors.js';
export { fieldsOf, pathToField, valueAt } from './fields.js';
export { fileItem, rawItem, textOf } from './forms.js';
export { proxyFor, proxyRefusal } from './proxies.js';
export { retryAfterOf } from './retry-after.js';
export { type CartridgeSource, serve } from './serve.js';
export type * from './spec.js';
export { type Placeholder, Template, unknownPlaceholder } from './template.js';

/** Gives an editor the types of the object form. It returns its argument. */
export function cap<In = string, A = Args>(spec: RunCap<In, A>): RunCap<In, A>;
export function cap<In = string, A = Args>(spec: ConsumerCap<In, A>): ConsumerCap<In, A>;
export function cap<Spec>(spec: Spec): Spec {
  return spec;
}
