import { type ValueBuilder, valueBuilder } from '../values/builders.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import type { WholeValue } from '../values/value.js';
import { requireStorable } from '../wire/chunks.js';
import type { InStream } from '../wire/streams.js';

/** An output that is read whole. It is stored as its frames come, so nothing waits on it. */
export class WholeOutput {
  private stream: InStream | undefined;
  private builder: ValueBuilder | undefined;

  constructor(private readonly folder: SpoolFolder) {}

  attach(stream: InStream): void {
    const builder = valueBuilder(stream.isSequence, this.folder);
    this.builder = builder;
    this.stream = stream;
    stream.divert((items) => builder.add(requireStorable(items)));
  }

  /** Call it once the request has succeeded. Returns `undefined` if the output was absent. */
  take(): WholeValue | undefined {
    const value = this.builder?.finish(this.stream?.meta);
    this.builder = undefined;
    return value;
  }

  discard(): void {
    this.builder?.discard();
    this.builder = undefined;
  }
}
