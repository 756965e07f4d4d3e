import { Failure, usage } from '../../events/failure.js';
import { counted } from '../../report/format.js';
import { type ModelEndpoint, endpointOf, type ModelChoice } from '../models/endpoint.js';
import type { Instructions, Model, Tokens } from '../models/model.js';
import { concealed } from '../secrets.js';
import { toolsOf } from '../tools/index.js';
import { type ConsentRequest, Workspace } from '../workspace.js';
import { Bounds, type Limits } from './bounds.js';
import type { Change } from './changes.js';
import type { BuildEvent } from './events.js';
import { type Conversation, work } from './loop.js';
import { firstRequest, systemPrompt } from './prompt.js';
import { readRecording, BuildRecorder, type Recording } from './recording.js';
import { Replay } from './replay.js';
import { Review } from './review.js';
import { placeSamples, type SampleFile, Scratch } from './scratch.js';

export interface BuildOptions extends ModelChoice, Limits {
  /** A replay has its own. */
  readonly description?: string | undefined;
  /** Files or folders. In a replay, they stand in for the recorded ones, in order. */
  readonly samples?: readonly string[] | undefined;
  /** The project that the machine is for. It is only read. The default is the current folder. */
  readonly folder?: string | undefined;
  readonly record?: string | undefined;
  readonly replay?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onEvent?: ((event: BuildEvent) => void) | undefined;
  /** Whether code, a command or the network may be tried. The default is no. */
  readonly consent?: ((request: ConsentRequest) => Promise<boolean> | boolean) | undefined;
  /** Whether the model may read these files of `folder`. The default is no, which ends the build. */
  readonly consentToSend?: ((files: readonly string[]) => Promise<boolean> | boolean) | undefined;
  /** Given each draft, it answers with what to change, or with nothing to end the build. */
  readonly askForChange?:
    ((draft: Draft) => Promise<string | undefined> | string | undefined) | undefined;
}

/** Files whose test has passed. `writeChanges` puts them into the project. */
export interface Draft {
  readonly machine: string;
  readonly test: string;
  /** What the test runs on, as in "the first 20 items of a.csv". It is empty if there is no input. */
  readonly sample: string;
  /** The start of what the machine gave. */
  readonly result: string;
  /** Sentences on what the test does not show, and on the project's other tests. */
  readonly notes: readonly string[];
  readonly changes: readonly Change[];
}

/** A build that failed has a draft too, if a test had passed by then. */
export type BuildResult = { readonly tokens: Tokens } & (
  | { readonly draft: Draft; readonly failure?: undefined }
  | { readonly draft: Draft | undefined; readonly failure: Failure }
);

/**
 * Has a model write, check and try a machine in a scratch folder. It prints nothing, and writes only
 * the recording. It rejects if the options are wrong, or with the reason of `signal`.
 */
export async function build(options: BuildOptions): Promise<BuildResult> {
  const { folder = '.', record, signal } = options;
  const job = jobOf(options);
  const { description, samples, source } = job;
  const replay = source instanceof Replay ? source : undefined;
  // A recording is finite, and may have been made under a higher bound.
  const maxRounds = options.maxRounds ?? (replay && Infinity);
  const bounds = new Bounds({ ...options, maxRounds }, signal);
  const scratch = new Scratch(folder);
  try {
    await scratch.fill(samples, signal);
    const [names, { files, data, omitted }] = [samples.map(({ name }) => name), scratch];
    const workspace = new Workspace({
      folder: scratch.folder,
      samples: names,
      consent: (request) => bounds.untimed(() => options.consent?.(request) ?? false),
    });
    const recorder =
      record === undefined
        ? undefined
        : new BuildRecorder(record, { description, model: job.model, samples });
    const emit = (event: BuildEvent): void => {
      recorder?.take(event);
      options.onEvent?.(event);
      replay?.compare(event);
    };
    if (!(source instanceof Replay)) {
      const [url, paths] = [new URL(source.url).origin, samples.map(({ path }) => path)];
      emit({ type: 'sending', url, model: source.model, samples: paths, files, data, omitted });
      if (files.length > 0 && !(await bounds.untimed(() => options.consentToSend?.(files)))) {
        signal?.throwIfAborted();
        const hint = 'allow it with --yes, or give -o a new folder';
        throw usage(`the model may not read the files in ${folder}, so nothing was sent`, hint);
      }
    }
    const review = new Review(workspace, scratch);
    const tools = [...toolsOf(workspace), review.updateTest];
    const model =
      source instanceof Replay ? source : await connect(source, { system: systemPrompt(), tools });
    return await draftAndChange(
      { model, tools, review, bounds, emit },
      firstRequest(description, names, files),
      { signal, askForChange: replay ? () => replay.nextChange() : options.askForChange },
    );
  } finally {
    bounds.close();
    await scratch.remove();
  }
}

async function draftAndChange(
  conversation: Conversation,
  first: string,
  { signal, askForChange }: Pick<BuildOptions, 'signal' | 'askForChange'>,
): Promise<BuildResult> {
  const { review, bounds, emit } = conversation;
  let draft: Draft | undefined;
  try {
    for (let request = first; ;) {
      const proof = await work(conversation, concealed(request));
      const { machine, test, sample, result, notes } = proof;
      const shown = { machine, test, sample, result, notes, changes: await review.changes() };
      draft = shown;
      const text = await bounds.untimed(() => askForChange?.(shown));
      signal?.throwIfAborted();
      if (!text?.trim()) return { draft, tokens: bounds.tokens };
      emit({ type: 'change', text });
      request = text;
    }
  } catch (thrown) {
    signal?.throwIfAborted();
    if (!(thrown instanceof Failure)) throw thrown;
    return { draft, failure: thrown, tokens: bounds.tokens };
  }
}

interface Job {
  readonly description: string;
  readonly samples: readonly SampleFile[];
  readonly model: string;
  readonly source: ModelEndpoint | Replay;
}

function jobOf(options: BuildOptions): Job {
  const { description, samples = [], folder = '.', record, replay } = options;
  if (replay !== undefined) {
    if (record !== undefined) throw usage('a build cannot both record and replay');
    return replayOf(readRecording(replay), samples);
  }
  if (!description?.trim()) {
    const hint = 'say what it should do: capdag build "count the errors of each hour" app.log';
    throw usage('there is no description of the machine', hint);
  }
  const source = endpointOf(options);
  return { description, samples: placeSamples(samples, folder), model: source.model, source };
}

function replayOf(recording: Recording, paths: readonly string[]): Job {
  const { length } = recording.samples;
  if (paths.length > 0 && paths.length !== length)
    throw usage(`the recording has ${counted(length, 'sample')}, not ${paths.length}`);
  const samples = recording.samples.map(({ path, name }, at) => ({
    path: paths[at] ?? path,
    name,
  }));
  return { ...recording, samples, source: new Replay(recording.steps) };
}

/** Each SDK is read only by a build that uses it. */
async function connect(endpoint: ModelEndpoint, instructions: Instructions): Promise<Model> {
  return endpoint.provider === 'anthropic'
    ? new (await import('../models/anthropic.js')).AnthropicModel(endpoint, instructions)
    : new (await import('../models/openai.js')).OpenAiModel(endpoint, instructions);
}
