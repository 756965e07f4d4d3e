import * as v from 'valibot';

import { endpoint, type Refusal } from './endpoint.js';
import type { Saved } from './files.js';

/** One thing that was said or done in a build. All of its text may be a model's. */
export type BuildEntry =
  | { readonly kind: 'request'; readonly text: string; readonly samples: readonly string[] }
  | { readonly kind: 'reply' | 'notice'; readonly text: string }
  /** A call of a tool. One that has failed has a `cause`. */
  | {
      readonly kind: 'call';
      readonly text: string;
      readonly isDone: boolean;
      readonly cause?: string;
    };

export interface ShownChange {
  readonly path: string;
  readonly kind: 'new' | 'changed' | 'removed';
  readonly before: string;
  readonly after: string;
  /** A test's sample or result. Only its start is shown. */
  readonly isTestData: boolean;
}

export interface ShownDraft {
  readonly machine: string;
  readonly test: string;
  readonly sample: string;
  readonly result: string;
  readonly notes: readonly string[];
  readonly changes: readonly ShownChange[];
}

/*
 * working <-> send, run      A build that fails or is stopped has ended. It still has a draft if a
 * working <-> draft          test had passed by then.
 * draft, ended -> applied
 */
export type BuildState =
  | { readonly is: 'working' }
  | {
      readonly is: 'send';
      readonly files: readonly string[];
      readonly data: readonly string[];
      /** Only the first, of `omittedCount`. */
      readonly omitted: readonly string[];
      readonly omittedCount: number;
    }
  | {
      readonly is: 'run';
      readonly reasons: readonly string[];
      readonly files: readonly { readonly path: string; readonly text: string }[];
    }
  | { readonly is: 'draft'; readonly draft: ShownDraft }
  | {
      readonly is: 'ended';
      readonly failure: Refusal | undefined;
      readonly draft: ShownDraft | undefined;
    }
  | { readonly is: 'applied'; readonly machine: string; readonly files: number };

export interface ShownBuild {
  /** New with each state. An action names it, so that it is about what the user has seen. */
  readonly stateId: string;
  readonly state: BuildState;
  readonly entries: readonly BuildEntry[];
  readonly tokens: number;
}

export interface Builder {
  /** From the server's environment. */
  readonly provider:
    { readonly origin: string; readonly model: string } | { readonly problem: string };
  /** The caller's own. */
  readonly build: ShownBuild | null;
}

const MEMBER = { role: 'member' } as const;
const TRUSTED = { ...MEMBER, needsTrust: true } as const;
const stateId = v.string();
const text = v.pipe(v.string(), v.trim(), v.nonEmpty('say what you want'));

export const getBuilder = endpoint<Builder>('GET', '/api/builder', MEMBER)({});

/** `machine` is the one to change. No input chooses the provider, its address or its key. */
export const startBuild = endpoint<void>(
  'POST',
  '/api/builder/start',
  TRUSTED,
)({
  description: text,
  samples: v.pipe(v.array(v.string()), v.maxLength(10)),
  machine: v.optional(v.string()),
  model: v.optional(text),
});

export const answerBuild = endpoint<void>(
  'POST',
  '/api/builder/answer',
  TRUSTED,
)({
  stateId,
  isYes: v.boolean(),
});

export const changeDraft = endpoint<void>(
  'POST',
  '/api/builder/change',
  TRUSTED,
)({ stateId, text });

export const applyDraft = endpoint<Saved & { machine: string }>(
  'POST',
  '/api/builder/apply',
  MEMBER,
)({ stateId });

/** Ends the model's work. An earlier draft stays on offer. */
export const stopBuild = endpoint<void>('POST', '/api/builder/stop', MEMBER)({});

export const discardBuild = endpoint<void>('POST', '/api/builder/discard', MEMBER)({ stateId });
