import type { FailureClass } from '../../events/failure.js';
import type { LogEntry } from '../../wire/frame-meta.js';
import type { FilesUsed } from '../greeting.js';

/*
 * What the module host and the shim in python/ say to each other, on the shim's descriptor 3.
 * A message is two 32-bit lengths, a head in JSON, and `count` values packed as in `ItemBatch`.
 * Both sides are of one build, so nothing here has a version.
 */

/** How a value is converted. A `path` is sent as the name of a file that holds it. */
export type ValueKind = 'text' | 'json' | 'bytes' | 'path' | 'int' | 'float' | 'number' | 'bool';

/** It is empty if the annotation is missing, or says nothing. */
export interface Annotation {
  readonly kind?: ValueKind | 'dict' | 'list' | 'iterator' | 'none' | 'other';
  readonly name?: string;
  /** The items of a list or an iterator. */
  readonly of?: Annotation;
  readonly isOptional?: boolean;
}

export interface Parameter {
  readonly name: string;
  readonly annotation: Annotation;
  readonly typeOfDefault: Annotation;
  readonly isRequired: boolean;
  readonly isPositional: boolean;
  /** Null unless it is a text, a number or a boolean. */
  readonly default: string | number | boolean | null;
}

export interface Signature {
  readonly parameters: readonly Parameter[];
  readonly returns: Annotation;
  readonly isAsync: boolean;
  readonly generates: boolean;
  readonly description: string;
}

export interface PythonError {
  readonly message: string;
  readonly place?: readonly [file: string, line: number, column?: number] | null;
  readonly class?: FailureClass;
  readonly code?: string | null;
  readonly hint?: string;
  readonly retryAfter?: number;
}

/** The shim's first message. Its values are the module's `CAPS` and `POOLS`, as JSON. */
export type Loaded =
  | { readonly functions: Readonly<Record<string, Signature>>; readonly files: FilesUsed }
  | { readonly error: PythonError };

/** How the shim is to call one function. */
export interface Kinds {
  readonly place: 'main' | 'loop' | 'thread';
  readonly input: ValueKind | null;
  readonly output: ValueKind | null;
  readonly args: Readonly<Record<string, ValueKind>>;
  /** What each value or item must fit. */
  readonly inputAnnotation: Annotation;
  readonly argAnnotations: Readonly<Record<string, Annotation>>;
  readonly outputs: Readonly<Record<string, ValueKind>>;
  readonly takesList: boolean;
  readonly takesCall: boolean;
  readonly isBatch: boolean;
  readonly isSequence: boolean;
  readonly isOptional: boolean;
  /** The result is read a value at a time, and the job pauses now and then. */
  readonly iterates: boolean;
}

/** Its values are the inputs. With `many`, each gets a call of its own. */
export interface Start {
  readonly ask: 'call' | 'many';
  readonly cap: string;
  readonly seconds?: number;
  /** Those of the items, or one for all. */
  readonly sources?: readonly (string | null)[] | undefined;
  /** A folder that the shim may make. */
  readonly scratch?: string | undefined;
}

export type Ask =
  | { readonly ask: 'declare'; readonly caps: Readonly<Record<string, Kinds>> }
  /** It holds for the cap's later calls. With no value, the function's own default does. */
  | {
      readonly ask: 'argument';
      readonly cap: string;
      readonly name: string;
      readonly isSequence: boolean;
    }
  | (Start & { readonly id: number })
  | { readonly ask: 'next' | 'cancel'; readonly id: number };

/** Its values are results, unless it has `emit`. */
export interface PythonReply {
  readonly id: number;
  /** A job that has `paused` waits for `next`. The last reply to any job is `done` or `failed`. */
  readonly state?: 'running' | 'paused' | 'done' | 'failed';
  /** How many values each input has got, or -1 for none. */
  readonly counts?: readonly number[];
  readonly error?: PythonError;
  readonly log?: LogEntry;
  /** The further output that the value is for. */
  readonly emit?: string;
}
