import { randomUUID } from 'node:crypto';
import { join } from 'node:path';

import type { BuildOptions, Draft } from '../../../assist/build/build.js';
import { writeChanges } from '../../../assist/build/changes.js';
import type { BuildEvent } from '../../../assist/build/events.js';
import { MAX_FILES } from '../../../assist/build/project-files.js';
import { Failure, toFailure, usage } from '../../../events/failure.js';
import type { BuildState, ShownBuild } from '../../api/builder.js';
import { BuildLog, shownCode, shownDraft } from './shown.js';

const RECHECK_MS = 500;

interface Job extends Pick<BuildOptions, 'model'> {
  readonly description: string;
  readonly samples: readonly string[];
  /** Relative to the project, as all paths here are. */
  readonly folder: string;
}

/** One call of `build`, whose questions wait here for the page. It outlasts any request. */
export class BuildSession {
  stateId = randomUUID();
  private state: BuildState = { is: 'working' };
  private readonly log = new BuildLog();
  private readonly stopper = new AbortController();
  private readonly ended: Promise<void>;
  /** The last one whose test passed. */
  private draft: Draft | undefined;
  private sending: (BuildEvent & { type: 'sending' }) | undefined;
  /** Answers the question that `build` is waiting for: with a yes or no, or with what to change. */
  private reply: ((answer: boolean | string) => void) | undefined;

  /** A build starts code again and again, so it is stopped once `isAllowed` is false. */
  constructor(
    private readonly job: Job,
    isAllowed: () => boolean,
  ) {
    this.log.entries.push({ kind: 'request', text: job.description, samples: job.samples });
    const timer = setInterval(() => {
      try {
        if (!isAllowed()) this.abort();
      } catch {
        this.abort();
      }
    }, RECHECK_MS);
    this.ended = this.run().finally(() => clearInterval(timer));
  }

  get shown(): ShownBuild {
    const { stateId, state, log } = this;
    return { stateId, state, entries: log.entries, tokens: log.tokens };
  }

  /** Whether something would be lost with it. */
  get hasWork(): boolean {
    return this.state.is === 'ended' ? this.draft !== undefined : this.state.is !== 'applied';
  }

  answer(isYes: boolean): void {
    if (this.state.is !== 'send' && this.state.is !== 'run') throw usage('nothing has been asked');
    if (this.state.is === 'run') {
      const text = `${isYes ? 'You said yes' : 'You said no'}: it ${this.state.reasons.join(', and ')}.`;
      this.log.entries.push({ kind: 'notice', text });
    } else if (!isYes) this.stopper.abort();
    this.resume(isYes);
  }

  change(text: string): void {
    if (this.state.is !== 'draft') throw usage('there is no draft that the model can change');
    this.resume(text);
  }

  /** Returns the machine's path. If a file is in the way, the draft stays on offer. */
  apply(): { machine: string; paths: string[] } {
    const { draft, state, job } = this;
    if (!draft || (state.is !== 'draft' && state.is !== 'ended')) throw usage('there is no draft');
    try {
      writeChanges(draft.changes, job.folder);
    } catch (thrown) {
      const { kind, message } = toFailure(thrown);
      if (kind !== 'OutputExists') throw thrown;
      const hint = 'undo that change and apply again, or copy what you need from the diff';
      throw new Failure({ kind: 'Conflict', message, hint });
    }
    const machine = join(job.folder, draft.machine);
    this.resume(false);
    this.enter({ is: 'applied', machine, files: draft.changes.length });
    return { machine, paths: draft.changes.map(({ path }) => join(job.folder, path)) };
  }

  /** Resolves once its runs have ended, and its scratch folder is gone. */
  stop(): Promise<void> {
    this.abort();
    return this.ended;
  }

  private abort(): void {
    this.stopper.abort();
    if (this.reply) this.resume(false);
  }

  private async run(): Promise<void> {
    const { job, stopper } = this;
    const inProject = (paths: readonly string[]): string[] =>
      paths.map((path) => join(job.folder, path));
    let failure: Failure | undefined;
    try {
      const { build } = await import('../../../assist/build/build.js');
      ({ failure } = await build({
        ...job,
        signal: stopper.signal,
        onEvent: (event) =>
          event.type === 'sending' ? (this.sending = event) : this.log.take(event),
        consentToSend: async () => {
          const { files, data, omitted } = this.sending!;
          const paths = {
            files: inProject(files),
            data: inProject(data),
            omitted: inProject(omitted.slice(0, MAX_FILES)),
            omittedCount: omitted.length,
          };
          return (await this.ask({ is: 'send', ...paths })) === true;
        },
        consent: async ({ reasons, files }) => {
          const shown = files.map((file) => shownCode(file, job.folder));
          return (await this.ask({ is: 'run', reasons, files: shown })) === true;
        },
        askForChange: async (draft) => {
          this.draft = draft;
          const answer = await this.ask({ is: 'draft', draft: shownDraft(draft, job.folder) });
          return typeof answer === 'string' ? answer : undefined;
        },
      }));
    } catch (thrown) {
      if (!stopper.signal.aborted) failure = toFailure(thrown);
    }
    if (this.state.is === 'applied') return;
    this.enter({
      is: 'ended',
      // The page has none of the command's flags, which some hints name.
      failure: failure && {
        kind: failure.kind,
        message: failure.message,
        hint: /(^|\s)-/.test(failure.hint ?? '') ? undefined : failure.hint,
      },
      draft: this.draft && shownDraft(this.draft, job.folder),
    });
  }

  private ask(state: BuildState): Promise<boolean | string> {
    if (this.stopper.signal.aborted) return Promise.resolve(false);
    this.enter(state);
    return new Promise((resolve) => (this.reply = resolve));
  }

  private resume(answer: boolean | string): void {
    this.reply?.(answer);
    this.reply = undefined;
    this.enter({ is: 'working' });
  }

  private enter(state: BuildState): void {
    [this.state, this.stateId] = [state, randomUUID()];
  }
}
