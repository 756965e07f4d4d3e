import { rmSync } from 'node:fs';

import type { Meta } from '../stream/item.js';
import type { Scope } from '../stream/scope.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import type { LogEntry } from '../wire/attribution.js';
import type { NetworkPolicy } from '../wire/terms.js';
import type { DeclaredCap, DeclaredOutput } from './declare.js';
import { defect } from './errors.js';
import { encode } from './forms.js';
import { Outbox, type Sink } from './outbox.js';
import type { Pacer } from './pacer.js';
import type { Call, PeerOptions } from './spec.js';

/** What a call runs in: a request from a host, or the command line. */
export interface Setting {
  readonly scope: Scope;
  readonly folder: SpoolFolder;
  readonly pacer: Pacer;
  network(): NetworkPolicy;
  open(output: DeclaredOutput): Sink;
  log(entry: LogEntry): void;
  peer(cap: string, input: unknown, options: PeerOptions): Promise<unknown>;
}

/** Its methods are bound, so that a function may destructure them. */
export class ActiveCall implements Call {
  meta: Meta | undefined;
  wantsInput = true;
  stopped = false;
  readonly outboxes: readonly Outbox[];
  /** The main output's. */
  readonly main: Outbox | undefined;
  /** Set by the runtime while it would end a source by itself. */
  onStop: (() => void) | undefined;
  private cancelled: AbortSignal | undefined;
  private stopper: AbortController | undefined;
  private readonly scratched: string[] = [];

  constructor(
    cap: DeclaredCap,
    readonly setting: Setting,
  ) {
    const open = (output: DeclaredOutput): Sink => setting.open(output);
    this.outboxes = cap.outputs.map((output) => new Outbox(output, open, setting.scope));
    this.main = this.outboxes.find((outbox) => outbox.output.isMain);
  }

  get signal(): AbortSignal {
    return (this.cancelled ??= this.setting.scope.toSignal());
  }

  get stop(): AbortSignal {
    this.stopper ??= new AbortController();
    if (this.stopped) this.stopper.abort();
    return this.stopper.signal;
  }

  /** Whether the function has taken it upon itself to end when stopped. */
  get heedsStop(): boolean {
    return this.stopper !== undefined;
  }

  get network(): NetworkPolicy {
    return this.setting.network();
  }

  readonly emit = (value: unknown, name?: string): Promise<void> | undefined => {
    // A timer may fire after the end, where a throw would take the whole process down.
    if (this.setting.scope.reason !== undefined) return undefined;
    const outbox =
      name === undefined ? this.main : this.outboxes.find(({ output }) => output.name === name);
    if (outbox === undefined) throw defect(`the cap has no ${name ?? 'main'} output to emit to`);
    outbox.add(encode(value, outbox.output.form));
    return outbox.room();
  };

  readonly enough = (): void => {
    this.wantsInput = false;
  };

  readonly progress = (progress: number, message = ''): void => {
    this.setting.log({ level: 'progress', progress, message });
  };

  readonly log = (level: string, message: string): void => {
    this.setting.log({ level, message: String(message) });
  };

  readonly peer = (cap: string, input?: unknown, options: PeerOptions = {}): Promise<unknown> =>
    this.setting.peer(cap, input, options);

  readonly scratch = (): string => {
    const path = this.setting.folder.newPath();
    this.scratched.push(path);
    return path;
  };

  requestStop(): void {
    this.stopped = true;
    this.stopper?.abort();
    this.onStop?.();
  }

  cleanUp(): void {
    for (const path of this.scratched) rmSync(path, { recursive: true, force: true });
  }
}
