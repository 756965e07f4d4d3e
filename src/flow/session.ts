import { type Deferred, deferred, ignore } from '../async/waiting.js';
import { givesOutput, type BlockShape, blockShapeOf, single, takesInput } from './blocks/shape.js';
import { misuse } from './errors.js';
import { type Report, type RunOptions, runShape } from './run.js';
import type { Context, Stage } from './types.js';

const DEFAULT_MAX_UNREAD = 1024;

type PendingGet<Out> = (next: IteratorResult<Out> | Promise<IteratorResult<Out>>) => void;

/** Starts a block whose open ends are the caller's. */
export function session<In, Out>(
  block: Stage<In, Out>,
  options: RunOptions = {},
): FlowSession<In, Out> {
  return new FlowSession(blockShapeOf(block, 'session'), options);
}

/** A running graph that is fed with `put` and read with `get`, or by iteration. */
export class FlowSession<In, Out> implements AsyncIterable<Out> {
  private readonly input = deferred<Context<In>>();
  private readonly inputEnd = deferred();
  private readonly results: Out[] = [];
  private readonly readers: PendingGet<Out>[] = [];
  private readonly finished: Promise<Report>;
  private room: Deferred<void> | undefined;
  private maxUnread: number;
  private isOpen: boolean;
  private isOver = false;

  /** Use `session` to create one. */
  constructor(shape: BlockShape, options: RunOptions) {
    const put = (ctx: unknown): unknown => {
      this.input.resolve(ctx as Context<In>);
      return this.inputEnd.promise;
    };
    const get = (item: unknown): unknown => this.deliver(item as Out);
    const stages = [
      ...(takesInput(shape) ? [single('put', { form: 'source', code: put })] : []),
      shape,
      ...(givesOutput(shape)
        ? [single('get', { form: 'function', code: get, isSink: true, wait: 'outside' })]
        : []),
    ];
    this.isOpen = takesInput(shape);
    this.maxUnread = options.capacity ?? DEFAULT_MAX_UNREAD;
    const whole: BlockShape = { type: 'pipeline', name: shape.name, stages };
    this.finished = runShape(whole, options, true).finally(() => (this.isOver = true));
    this.finished.catch((thrown) => this.input.reject(thrown));
    const answerReaders = (): void => {
      for (const reader of this.readers.splice(0)) reader(this.ending());
    };
    this.finished.then(answerReaders, answerReaders);
  }

  /** Settles once the graph has room for more. */
  async put(item: In): Promise<void> {
    const wasOpen = this.isOpen;
    const ctx = wasOpen ? await this.input.promise : undefined;
    try {
      if (ctx && !this.isOver) return await ctx.send(item);
    } catch (thrown) {
      // Unless the graph has stopped reading, it is the item that is at fault.
      if ((thrown as { kind?: string } | undefined)?.kind !== 'Cancelled') throw thrown;
    }
    if (wasOpen || this.isOver) await this.close();
    throw misuse('ChannelClosed', "the session's input has ended", 'put items before end()');
  }

  /** The next result. It rejects if the graph has failed, or has ended with none left. */
  async get(): Promise<Out> {
    const next = await this.next();
    if (next.done !== true) return next.value;
    throw misuse('SessionClosed', 'the session has no more results', 'iterate it to get them all');
  }

  /** Ends the input. Results still come. */
  end(): void {
    this.isOpen = false;
    this.input.promise.then(() => this.inputEnd.resolve(), ignore);
  }

  /** Ends the input and waits for the graph. Results that were not read can still be. */
  close(): Promise<Report> {
    this.end();
    this.maxUnread = Infinity;
    this.room?.resolve();
    return this.finished;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  [Symbol.asyncIterator](): AsyncIterator<Out> {
    return { next: () => this.next() };
  }

  private next(): Promise<IteratorResult<Out>> {
    this.room?.resolve();
    if (this.results.length > 0) return Promise.resolve({ value: this.results.shift() as Out });
    if (this.isOver) return this.ending();
    return new Promise((resolve) => this.readers.push(resolve));
  }

  private ending(): Promise<IteratorResult<Out>> {
    return this.finished.then(() => ({ done: true, value: undefined }));
  }

  private deliver(value: Out): Promise<void> | undefined {
    const reader = this.readers.shift();
    if (reader) reader({ value });
    else if (this.results.push(value) >= this.maxUnread) return (this.room = deferred()).promise;
  }
}
