import { ignore } from '../../async/waiting.js';
import { miswired } from '../errors.js';
import type { Context, Instance } from '../types.js';
import type { UserFunction } from './shape.js';

type Readable = Pick<NodeJS.ReadableStream, 'on' | 'off' | 'read' | 'pause'>;
export type Writable = NodeJS.WritableStream & { destroy?(): unknown; errored?: Error | null };

export function isIterable(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> {
  const object = Object(value) as object;
  return Symbol.iterator in object || Symbol.asyncIterator in object;
}

export function isWritable(value: unknown): value is Writable {
  const { write, on } = Object(value) as Partial<Writable>;
  return typeof write === 'function' && typeof on === 'function';
}

/** The code of a source that gives these items. */
export function readerOf(items: unknown): UserFunction {
  if (!isIterable(items)) {
    const fix = 'give it an array, an iterable, a stream or a generator function';
    throw miswired('source', 'was given something that cannot be iterated', fix);
  }
  if (!(Symbol.asyncIterator in Object(items))) return () => items;
  const claim = heldUntilRun(items as AsyncIterable<unknown>);
  return (ctx) => {
    // A stream's iterator cannot be ended while it waits for data.
    const end = (): unknown => (items as { destroy?(): unknown }).destroy?.();
    (ctx as Context | undefined)?.signal.addEventListener('abort', end);
    return claim();
  };
}

/** Keeps a stream's data until the run begins. The returned function hands the stream over. */
function heldUntilRun(items: AsyncIterable<unknown> & Partial<Readable>): () => unknown {
  if (typeof items.on !== 'function') return () => items;
  if (typeof items.read !== 'function') {
    // An emitter such as readline's keeps its events only once it has an iterator.
    const iterator = items[Symbol.asyncIterator]();
    return () => ({ [Symbol.asyncIterator]: () => iterator });
  }
  // Node drains the output of a child that has exited. An error is kept for the iterator to throw.
  const pause = (): unknown => items.pause?.();
  items.on('resume', pause).on('error', ignore);
  return () => items.off?.('resume', pause);
}

/** The factory of a sink that writes to a stream, and ends it unless it is the process's own. */
export function writerOf(stream: Writable): UserFunction {
  const isShared = stream === process.stdout || stream === process.stderr;
  // The stream may fail to open before the run begins.
  if (!isShared) stream.on('error', ignore);
  return (): Instance<string, never> => {
    let [unwritten, wake] = [0, (): void => {}];
    let error = stream.errored ?? undefined;
    const fail = (thrown: Error): void => {
      error ??= thrown;
      wake();
    };
    const written = (thrown?: Error | null): void => {
      if (thrown) fail(thrown);
      if (--unwritten === 0) wake();
    };
    const flushed = async (): Promise<void> => {
      if (unwritten > 0 && !error) await new Promise<void>((resolve) => (wake = resolve));
      const thrown = error;
      error = undefined;
      if (thrown) throw thrown;
    };
    stream.on('error', fail);
    return {
      onItem(item) {
        unwritten++;
        return stream.write(item, written) && !error ? undefined : flushed();
      },
      async onEnd({ signal }) {
        if (signal.aborted) return void (isShared || stream.destroy?.());
        await flushed();
        if (isShared) return void stream.off('error', fail);
        const { finished } = await import('node:stream/promises');
        await finished(stream.end(), { readable: false });
      },
    };
  };
}
