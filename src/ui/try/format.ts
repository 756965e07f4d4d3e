/*
 * The server and the process that makes a try talk through the files of one folder. They are of the
 * same build, and the folder does not outlast the server.
 */

import type { ObservedRow } from '../../execute/observer.js';
import type { Read } from '../../plan/plan.js';
import type { Place } from '../../values/item.js';
import type { Refusal } from '../api/endpoint.js';
import type { TryRequest } from '../api/try.js';

/** A `TrySpec`. */
export const SPEC_FILE = 'spec.json';
/** A `TraceRecord` on each line. */
export const RECORDS_FILE = 'records.jsonl';
/** The bytes of all values, end to end. */
export const BYTES_FILE = 'bytes';

export interface TrySpec extends TryRequest {
  readonly items: number;
  readonly seconds: number;
  readonly storeFolder: string;
}

export interface TracedNode {
  readonly name: string;
  /** The maps that it is made in, outermost first. */
  readonly maps: readonly number[];
  readonly isSequence: boolean;
  readonly isText: boolean;
  /** Undefined if its type does not tell. */
  readonly extension: string | undefined;
}

/** An input is a step with no alias, which reads nothing. */
export interface TracedStep {
  readonly name: string;
  readonly alias: string | undefined;
  readonly depth: number;
  readonly targets: readonly string[];
  readonly reads: readonly (Pick<Read, 'node' | 'as' | 'depth'> & { readonly isMain: boolean })[];
  /** How its items come from those of its main input, if that is known. `merged` ones have no order. */
  readonly items: 'picked' | 'one for one' | 'merged' | undefined;
  readonly alwaysRuns: string | undefined;
}

export type CallEnd = 'left' | 'skipped' | 'failed';

export type TraceRecord =
  | { readonly type: 'plan'; readonly nodes: TracedNode[]; readonly steps: TracedStep[] }
  | ({ readonly type: 'row'; readonly map: number } & ObservedRow)
  | { readonly type: 'dropped'; readonly row: string }
  | { readonly type: 'unwanted'; readonly node: string; readonly row: string }
  /** An item, or a piece of a node that is no sequence. */
  | {
      readonly type: 'value';
      readonly node: string;
      readonly row: string;
      readonly place: Place;
      readonly range: readonly [offset: number, size: number];
      readonly digest: string;
      readonly file: string | undefined;
    }
  | {
      readonly type: 'call';
      readonly step: number;
      readonly row: string;
      readonly end?: CallEnd;
      readonly failure?: Refusal;
      readonly printed?: string;
    }
  | { readonly type: 'reused'; readonly step: number; readonly calls: number }
  | { readonly type: 'note'; readonly text: string }
  | { readonly type: 'problem'; readonly problem: Refusal };
