import type { ItemBatch } from '../values/item-batch.js';
import type { Item, Meta } from '../values/item.js';
import type { Wiring } from '../wire/extension-meta.js';
import type { NetworkPolicy } from '../wire/protocol-options.js';

/** A media URN, `text`, `json`, `csv`, `bytes`, `void` or a file extension. */
export type TypeName = string;

/**
 * How a function is handed a value: a string, parsed JSON, a Buffer, or the `Item` itself,
 * undecoded and perhaps on disk. The default follows from the type.
 */
export type Form = 'text' | 'json' | 'bytes' | 'item';

export interface InputSpec {
  readonly type?: TypeName;
  readonly as?: Form;
  /** It takes a sequence of values. */
  readonly sequence?: boolean;
  /** It takes items, or the pieces of one value, as they come, and so may be fed without end. */
  readonly streaming?: boolean;
  /** What a machine calls it. The default is `input`. */
  readonly name?: string;
}

export interface OutputSpec {
  /** `same` is the type of the input. */
  readonly type?: TypeName;
  /** The default is true for a generator function, as is that of `streaming`. */
  readonly sequence?: boolean;
  /** What is emitted may be passed on before the function has finished. */
  readonly streaming?: boolean;
  /** It may be left out, which skips the steps that need it. */
  readonly optional?: boolean;
  /** Of the main output only; the others are named by their keys. */
  readonly name?: string;
  readonly description?: string;
}

export interface ArgSpec {
  /** Also `number` or `boolean`. The default is the type of `default`, else `text`. */
  readonly type?: TypeName;
  readonly as?: Form;
  readonly default?: unknown;
  readonly required?: boolean;
  /** It is optional, but the line that `capdag info` gives should set it. */
  readonly suggested?: boolean;
  readonly sequence?: boolean;
  /** The sequence is no array, but an iterable that may lie on disk and be read many times. */
  readonly spooled?: boolean;
  readonly description?: string;
}

export interface PeerOptions {
  /** By name for a cap called by its alias, and by media URN for one called by its URN. */
  readonly args?: Readonly<Record<string, unknown>>;
}

/** What a cap can do while it runs. */
export interface Call {
  /** Aborted when the request is cancelled. */
  readonly signal: AbortSignal;
  /** Aborted when a feed should end. A source that never looks at it is ended by the runtime. */
  readonly stop: AbortSignal;
  readonly network: NetworkPolicy;
  /** The meta of the main input's stream. */
  readonly meta: Meta | undefined;
  /** Whether the main input is a feed, which may never end. Ask once its first item has come. */
  readonly isFeed: boolean;
  /**
   * Whether a stop ended that feed, perhaps inside a record. Ask once the input has ended. Only a
   * cap with the metadata `hears_stop: 'true'` is told.
   */
  readonly wasStopped: boolean;
  /** The file that the item came from, through all earlier steps, as the user gave it. */
  readonly source: { readonly path: string } | undefined;
  /** With `batch`, in place of `source`: that of each item. */
  readonly sources: readonly Call['source'][];
  /** @internal For commands: the input is the whole of this file, and has not been sent. */
  readonly inputFile: string | undefined;
  /** How the machine uses the step, if the cap sets `wiring` and the host sends it. */
  readonly wiring: Wiring | undefined;
  /**
   * Sends an item, an `ItemBatch`, or a piece of a single value, to the main output or a named one.
   * Await what it returns to go no faster than the reader; it rejects once the call is over.
   */
  emit(value: unknown, output?: string): Promise<void> | undefined;
  /** The step's `timeout=`, in seconds. The engine enforces it, unless the cap's `timing` is `own`. */
  readonly timeout: number | undefined;
  /** For a cap whose `timing` is `own`: says that its real work has started, which `rate=` spaces. */
  started(): void;
  /** Says that no more input is wanted. */
  enough(): void;
  progress(fraction: number, message?: string): void;
  log(level: 'debug' | 'info' | 'warn' | 'error', message: string): void;
  /**
   * Has the host run another cap, named by alias or URN. An array is sent as a sequence. The
   * answer is the main output: decoded by its type, an array for a sequence, undefined if absent.
   */
  peer(cap: string, input?: unknown, options?: PeerOptions): Promise<unknown>;
  /** A path for a temporary file or folder, which is removed when the call ends. */
  scratch(): string;
}

/** Takes a streaming input with no promise per item. Either method may return a promise. */
export interface Consumer<In> {
  item(value: In): Promise<void> | void;
  end?(): Promise<void> | void;
}

/** Takes a sequence many items at a time. They share one source, and are valid until it returns. */
export interface BatchConsumer {
  items(batch: ItemBatch): Promise<void> | void;
  end?(): Promise<void> | void;
}

interface Declaration {
  readonly description?: string;
  /** The default is `text`; `void` makes a source. */
  readonly in?: TypeName | InputSpec;
  /** The default is `text`; `void` makes a sink. */
  readonly out?: TypeName | OutputSpec;
  /** Further outputs, by name. */
  readonly outputs?: Readonly<Record<string, TypeName | OutputSpec>>;
  /** For each argument, its default or its description. */
  readonly args?: Readonly<Record<string, ArgSpec | string | number | boolean | unknown[]>>;
  /** `run` takes an array of up to this many items, and gives as many results. */
  readonly batch?: number;
  /** How many calls may run at once. The default is no limit. */
  readonly concurrency?: number;
  /** One of the cartridge's shared pools. */
  readonly pool?: string;
  /** Seconds of silence after which the host gives up on a call. The default is none. */
  readonly timeout?: number;
  /** False if the same input may give another result, so that `--resume` never reuses one. */
  readonly resume?: boolean;
  /** More files, globs and `$VARIABLES` for the key of `--resume`. */
  readonly depends?: readonly string[];
  /** Stands for the cap's code in the key of `--resume`. */
  readonly version?: string;
  /** It may leave a streaming input unfinished, so `--resume` does not wait for all of that. */
  readonly endsEarly?: boolean;
  /** Asks the host for `call.wiring`. */
  readonly wiring?: boolean;
  /** Asks the host for `call.source`. The default is true if the function's text has that word, or passes `call` on. */
  readonly source?: boolean;
  /** Further `metadata` for the cap's definition in the manifest. */
  readonly metadata?: Readonly<Record<string, string>>;
  /** @internal The function runs in another process. `remoteOf` reads this. */
  readonly remote?: object;
}

export type Args = Readonly<Record<string, unknown>>;

export interface RunCap<In = never, A = never> extends Declaration {
  /**
   * `input` is one value, an array for a sequence, or an async iterable if it streams.
   * Return the main output, or yield its items or pieces.
   */
  run(input: In, args: A, call: Call): unknown;
}

export interface ConsumerCap<In = never, A = never> extends Declaration {
  /** Makes the consumer of one call's input, which then streams. Output goes to `call.emit`. */
  start(args: A, call: Call): Consumer<In> | BatchConsumer;
  /** @internal Gives what the consumer would emit for a text of at most 32 Ki characters. */
  whole?(this: void, input: In, args: A, call: Call): unknown;
}

/** A function from text to text, or a generator function from text to a sequence. */
export type PlainCap = (text: string) => unknown;

export type CapSpec = PlainCap | RunCap | ConsumerCap;

export interface CartridgeSpec {
  readonly name: string;
  readonly version?: string;
  readonly description?: string;
  /** By alias. */
  readonly caps: Readonly<Record<string, CapSpec>>;
  /** The capacities of shared pools. `all` bounds the whole cartridge. */
  readonly pools?: Readonly<Record<string, number>>;
  /** It may take minutes to start, so the engine waits for it without a limit. */
  readonly startsSlowly?: boolean;
  /** Called when the engine has gone. The process waits up to 1.5 s for it. */
  readonly close?: () => Promise<unknown>;
}

export type { Item, Wiring };
