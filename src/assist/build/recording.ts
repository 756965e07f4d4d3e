import { readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';

import * as v from 'valibot';

import { toFailure, usage } from '../../events/failure.js';
import { statIfExists } from '../../io/paths.js';
import { writeAtomically } from '../../io/write-atomically.js';
import { REPLY_ENDINGS } from '../models/model.js';
import { concealed } from '../secrets.js';
import type { BuildEvent } from './events.js';
import type { SampleFile } from './scratch.js';

const FORMAT = 'capdag-recording';
const VERSION = 1;

const HEAD = v.object({ format: v.literal(FORMAT), version: v.number() });
const CALL = v.object({
  name: v.string(),
  arguments: v.string(),
  /** A build that ended during the call has none. */
  result: v.optional(v.object({ text: v.string(), isError: v.boolean() })),
});
const STEP = v.variant('type', [
  v.object({
    type: v.literal('reply'),
    text: v.string(),
    ending: v.picklist(REPLY_ENDINGS),
    calls: v.array(CALL),
  }),
  v.object({ type: v.literal('change'), text: v.string() }),
]);
/** It has neither the instructions nor any address or key, and a replay needs none of them. */
const RECORDING = v.object({
  description: v.string(),
  model: v.string(),
  /** In the file, each `path` is relative to the file's own folder. */
  samples: v.array(v.object({ path: v.string(), name: v.string() })),
  steps: v.array(STEP),
});

export type Recording = v.InferOutput<typeof RECORDING>;

export function readRecording(path: string): Recording {
  const json = jsonIn(path);
  if (!v.is(HEAD, json)) throw usage(`${path} is not a recording of a build`);
  if (json.version !== VERSION) {
    const message = `${path} is a recording of version ${json.version}, and this capdag reads version ${VERSION}`;
    throw usage(message, 'use the capdag that made it, or record it again');
  }
  const { success, output, issues } = v.safeParse(RECORDING, json);
  if (!success) throw usage(`${path} is damaged at ${v.getDotPath(issues[0])}`);
  const samples = output.samples.map((each) => ({
    ...each,
    path: resolve(dirname(path), each.path),
  }));
  return { ...output, samples };
}

/** Keeps a file up to date with the events of a build, so that a failed one is recorded too. */
export class BuildRecorder {
  private readonly recording: Recording;

  constructor(
    private readonly path: string,
    start: { description: string; model: string; samples: readonly SampleFile[] },
  ) {
    const existing = statIfExists(path);
    if (existing && !(existing.isFile() && (existing.size === 0 || v.is(HEAD, jsonIn(path))))) {
      const hint = 'give --record another name, or remove that file';
      throw usage(`${path} exists, and is no earlier recording`, hint);
    }
    const samples = start.samples.map((each) => ({
      ...each,
      path: relative(dirname(path), each.path),
    }));
    this.recording = { ...start, samples, steps: [] };
    // An earlier recording stays until there is a reply. A new path must fail before any is paid for.
    if (!existing) this.save();
  }

  take(event: BuildEvent): void {
    const { steps } = this.recording;
    const last = steps.at(-1);
    if (event.type === 'change') {
      steps.push(event);
    } else if (event.type === 'reply') {
      const { text, ending } = event.reply;
      const calls = event.reply.calls.map((call) => ({
        name: call.name,
        arguments: call.arguments,
      }));
      steps.push({ type: 'reply', text, ending, calls });
    } else if (event.type === 'result' && last?.type === 'reply') {
      last.calls.find(({ result }) => result === undefined)!.result = event.result;
    } else return;
    this.save();
  }

  private save(): void {
    const whole = { format: FORMAT, version: VERSION, ...this.recording };
    const mask = (_: string, value: unknown): unknown =>
      typeof value === 'string' ? concealed(value) : value;
    writeAtomically(this.path, `${JSON.stringify(whole, mask, 2)}\n`, { flush: false });
  }
}

function jsonIn(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch (thrown) {
    if (!(thrown instanceof SyntaxError)) throw toFailure(thrown, `cannot read ${path}`);
  }
}
