import type { Scope } from '../async/scope.js';
import { type Deferred, deferred } from '../async/waiting.js';
import { ItemBatch } from '../values/item-batch.js';
import type { ItemStream } from '../values/item-stream.js';
import { type Item, itemOf, type Meta, type Source, type TextOrItem } from '../values/item.js';
import { removeTree } from '../values/remove-tree.js';
import { SourceMarker } from '../values/source-marks.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import type { RequestMeta, Wiring } from '../wire/extension-meta.js';
import type { LogEntry } from '../wire/frame-meta.js';
import type { NetworkPolicy } from '../wire/protocol-options.js';
import type { CallSlicer } from './call-slicer.js';
import { defect } from './errors.js';
import { encode } from './forms.js';
import type { OutputTarget } from './output-sender.js';
import type { Call, PeerOptions } from './spec.js';
import type { Stopwatch } from './stopwatch.js';

/** What a call runs in: a request from a host, or the command line. */
export interface CallContext {
  readonly scope: Scope;
  readonly folder: SpoolFolder;
  readonly slicer: CallSlicer;
  /** The host has an activity timeout for the request. */
  readonly hasTimeout?: boolean;
  /** One for each cap of the request. */
  readonly wirings?: readonly Wiring[] | undefined;
  /** The step's `timeout=`. */
  readonly timeoutMs?: number | undefined;
  /** Given if the host wants to know when a call starts. A later use counts only with `again`. */
  readonly announceStart?: ((again?: 'again') => void) | undefined;
  /** The call has several items, since its cap has `batch`. */
  readonly isGathered?: boolean;
  /** The function calls `announceStart` itself. */
  readonly timesItself?: boolean;
  /** As in the request's meta. */
  readonly sources?: RequestMeta['sources'];
  readonly inputFiles?: RequestMeta['inputFiles'];
  readonly pace?: RequestMeta['pace'];
  readonly keepsState?: boolean | undefined;
  /** Whether the host has said that the request's feed was stopped. */
  readonly isStopped?: () => boolean;
  network(): NetworkPolicy;
  /** Returns a promise to wait on if the backlog is too large to produce more. */
  roomToSend(): Promise<void> | undefined;
  /** Sends what is waiting to be sent, now. */
  flush(): void;
  /** Delays the process's exit for work that may be cleaning up. */
  awaitAtExit(work: Promise<unknown>): void;
  log(entry: LogEntry): void;
  peer(cap: string, input: unknown, options: PeerOptions): Promise<unknown>;
}

/** Makes the targets of a call at this stage, once it uses them. */
export type TargetsOnDemand = (stage: number) => readonly OutputTarget[];

/**
 * The `Call` that a function gets. One is made per item, so its fields are created on first use.
 * Its methods are getters of closures, so that a function may destructure them.
 */
export class ActiveCall implements Call {
  private isOver = false;
  declare hasEnough?: true;
  declare stopped?: true;
  /** Set while the runtime waits on a source that it would end itself at a stop. */
  declare onStop?: (() => void) | undefined;
  /** In a sequence whose items differ in their sources: the source of the current item. */
  declare itemSource: Source | undefined;
  /** Set if the function's time is reported. */
  declare stopwatch?: Stopwatch | undefined;
  declare private emitter?: Call['emit'];
  declare private cancelled?: AbortSignal;
  declare private ended?: Deferred<void>;
  declare private stopController?: AbortController;
  declare private scratchPaths?: string[];
  declare private markers?: Map<OutputTarget, SourceMarker>;

  constructor(
    readonly context: CallContext,
    private ownTargets: readonly OutputTarget[] | TargetsOnDemand,
    /** The input's stream, whose meta may come only with its first item. */
    private readonly input: Partial<Pick<ItemStream, 'meta' | 'unbounded'>> | undefined,
    /** The cap's position among the caps of the request. */
    private readonly stage = 0,
    /** The call's position in its batch. */
    private readonly position = 0,
  ) {}

  /** One for each output, the main one first. */
  get targets(): readonly OutputTarget[] {
    const { ownTargets } = this;
    return (this.ownTargets =
      typeof ownTargets === 'function' ? ownTargets(this.stage) : ownTargets);
  }

  get hasTargets(): boolean {
    return typeof this.ownTargets !== 'function';
  }

  get source(): Call['source'] {
    if (this.context.isGathered)
      throw defect('a batch has a source for each item', 'use `call.sources`');
    return this.sources[0];
  }

  get sources(): Call['sources'] {
    const paths = this.sourcePaths(this.context.isGathered ? Infinity : 1);
    return paths.map((path) => (path && path !== '-' ? { path } : undefined));
  }

  /** For this call and those after it in its batch, or one for all of them. */
  sourcePaths(calls: number): readonly (string | null)[] {
    const { sources } = this.context;
    if (sources === undefined)
      throw defect('the call has not been told its source', 'declare the cap with `source: true`');
    if (sources.length <= 1 || this.itemSource)
      return [this.itemSource?.path ?? sources[0] ?? null];
    return sources.slice(this.position, this.position + calls);
  }

  get inputFile(): string | undefined {
    return this.stage === 0 ? (this.context.inputFiles?.[this.position] ?? undefined) : undefined;
  }

  get wiring(): Wiring | undefined {
    return this.context.wirings?.[this.stage];
  }

  get meta(): Meta | undefined {
    return this.input?.meta;
  }

  get isFeed(): boolean {
    return this.input?.unbounded ?? false;
  }

  get wasStopped(): boolean {
    return this.isFeed && this.context.isStopped?.() === true;
  }

  get main(): OutputTarget | undefined {
    return this.targets[0];
  }

  get signal(): AbortSignal {
    // A function that listens for cancellation may have something to clean up.
    if (!this.cancelled && !this.isOver)
      this.context.awaitAtExit((this.ended = deferred()).promise);
    return (this.cancelled ??= this.context.scope.toSignal());
  }

  get stop(): AbortSignal {
    this.stopController ??= new AbortController();
    if (this.stopped) this.stopController.abort();
    return this.stopController.signal;
  }

  /** Whether the function has read `stop`, and so is expected to end by itself. */
  get handlesStop(): boolean {
    return this.stopController !== undefined;
  }

  get network(): NetworkPolicy {
    return this.context.network();
  }

  get timeout(): number | undefined {
    const { timeoutMs } = this.context;
    return timeoutMs && timeoutMs / 1000;
  }

  get started(): Call['started'] {
    return () => this.context.announceStart?.();
  }

  get emit(): Call['emit'] {
    return (this.emitter ??= this.send.bind(this));
  }

  get enough(): Call['enough'] {
    return () => (this.hasEnough = true);
  }

  get progress(): Call['progress'] {
    return (progress, message = '') => this.context.log({ level: 'progress', progress, message });
  }

  get log(): Call['log'] {
    return (level, message) =>
      this.context.log({
        level,
        message: String(message),
        stage: this.stage || undefined,
        call: this.position || undefined,
      });
  }

  get peer(): Call['peer'] {
    return (cap, input, options = {}) => this.context.peer(cap, input, options);
  }

  get scratch(): Call['scratch'] {
    return () => {
      const path = this.context.folder.newPath();
      (this.scratchPaths ??= []).push(path);
      return path;
    };
  }

  send(value: unknown, name?: string): Promise<void> | undefined {
    const { reason } = this.context.scope;
    if (reason !== undefined) {
      // A rejection ends a loop that awaits it. A throw in a timer would end the whole process.
      const refused = deferred();
      refused.reject(reason);
      return refused.promise;
    }
    if (this.isOver && !this.hasTargets) return undefined;
    const target = name === undefined ? this.main : named(this.targets, name);
    if (target === undefined) throw defect(`the cap has no ${name ?? 'main'} output to emit to`);
    if (value instanceof ItemBatch) this.addMany(value, target);
    else this.add(encode(value, target.output.form), target);
    return target.room();
  }

  private addMany(items: ItemBatch, target: OutputTarget): void {
    if (items.mayHaveSeveralSources || !target.output.sequence) {
      for (const item of items.retain()) this.add(item, target);
      return;
    }
    const source = items.sourceAt(0) ?? this.itemSource;
    const needsMark = source !== this.markers?.get(target)?.last;
    if (needsMark) this.add(items.at(0)!, target);
    const rest = needsMark ? items.slice(1) : items;
    this.context.slicer.madeBytes += rest.size;
    if (rest.length > 0) target.addMany(rest);
  }

  private add(item: TextOrItem, target: OutputTarget): void {
    const isText = typeof item === 'string';
    this.context.slicer.madeBytes += isText ? item.length : item.roughSize;
    const hasSource = this.markers ?? this.itemSource ?? (isText ? undefined : item.source);
    target.add(hasSource && target.output.sequence ? this.marked(itemOf(item), target) : item);
  }

  /**
   * An item that is passed on keeps its source. A new one gets the source of the current input
   * item.
   */
  private marked(item: Item, target: OutputTarget): Item {
    this.markers ??= new Map();
    if (!this.markers.has(target)) this.markers.set(target, new SourceMarker());
    return this.markers.get(target)!.mark(item, item.source ?? this.itemSource);
  }

  requestStop(): void {
    this.stopped = true;
    this.stopController?.abort();
    this.onStop?.();
  }

  /** Whether the error only reports the stop, as from a `sleep` that was given the signal. */
  isStop(thrown: unknown): boolean {
    const reason: unknown = this.stopController?.signal.reason;
    return (
      reason !== undefined && (thrown === reason || (thrown as Error | undefined)?.cause === reason)
    );
  }

  cleanUp(): void {
    this.isOver = true;
    this.ended?.resolve();
    if (this.scratchPaths === undefined) return;
    for (const path of this.scratchPaths) removeTree(path);
  }
}

function named(targets: readonly OutputTarget[], name: string): OutputTarget | undefined {
  return targets.find(({ output }) => output.name === name);
}
