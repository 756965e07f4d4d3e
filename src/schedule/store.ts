import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { Failure, toFailure } from '../events/failure.js';
import { projectStateFolder } from '../project/state-folder.js';
import { FORMAT, type State } from './state.js';

const HEAD = 'head.';
const EMPTY = JSON.stringify({ format: FORMAT, schedules: [], deliveries: [] } satisfies State);
const FIRST = '0-empty';
/** Only a damaged folder takes this many. */
const MAX_TRIES = 1000;

/**
 * The state, in a folder that any number of processes may change at once.
 *
 *     7-UUID.json     the seventh version
 *     head.7-UUID     an empty file, whose name says which version is current
 *
 * A writer adds a version, and renames the head from the one that it read. That fails if another
 * came first. A lock would have to expire in case its holder was killed, and would then also be
 * taken from one that is only suspended, or whose clock has jumped.
 */
export class StateStore {
  /** `project` is a real path. */
  constructor(private readonly project: string) {}

  /** It throws for a user with no home, who can still use the rest of the page. */
  private get folder(): string {
    return join(projectStateFolder(this.project), 'schedules');
  }

  read(): State {
    return this.retrying(() => this.parse(this.current().text));
  }

  /** `change` may be called several times, each with a fresh copy, and so must do nothing else. */
  update<T>(change: (state: State) => T): T {
    return this.retrying(() => {
      const { version, text } = this.current();
      const state = this.parse(text);
      const result = change(state);
      const changed = JSON.stringify(state);
      if (changed !== text) this.replace(version ?? this.create(), changed);
      return result;
    });
  }

  private current(): { version?: string; text: string } {
    const names = this.names();
    if (names.length === 0) return { text: EMPTY };
    const version = names.find((name) => name.startsWith(HEAD))?.slice(HEAD.length);
    if (version === FIRST) return { version, text: EMPTY };
    return { version, text: readFileSync(join(this.folder, `${version}.json`), 'utf8') };
  }

  /** The folder appears with its head in it, so that there can never be two. */
  private create(): string {
    const draft = `${this.folder}.${crypto.randomUUID()}`;
    try {
      mkdirSync(draft, { recursive: true, mode: 0o700 });
      writeFileSync(join(draft, HEAD + FIRST), '');
      renameSync(draft, this.folder);
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
    return FIRST;
  }

  private replace(old: string, text: string): void {
    const number = parseInt(old) + 1;
    const version = `${number}-${crypto.randomUUID()}`;
    const file = `${version}.json`;
    try {
      writeFileSync(join(this.folder, file), text, { mode: 0o600, flush: true });
      renameSync(join(this.folder, HEAD + old), join(this.folder, HEAD + version));
    } catch (thrown) {
      rmSync(join(this.folder, file), { force: true });
      throw thrown;
    }
    // A turn that has been started must not be forgotten in a power cut.
    const folder = openSync(this.folder, 'r');
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
    for (const name of this.names())
      if (parseInt(name) <= number && name !== file)
        rmSync(join(this.folder, name), { force: true });
  }

  private names(): string[] {
    try {
      return readdirSync(this.folder);
    } catch (thrown) {
      if ((thrown as NodeJS.ErrnoException).code === 'ENOENT') return [];
      throw thrown;
    }
  }

  private parse(text: string): State {
    let state: State | undefined;
    try {
      state = JSON.parse(text) as State;
    } catch {
      throw this.damaged();
    }
    if (state?.format === FORMAT) return state;
    if (typeof state?.format !== 'number') throw this.damaged();
    const message = `${this.folder} was written in format ${state.format}, by a later release`;
    throw new Failure({ kind: 'InvalidState', message, hint: 'upgrade capdag' });
  }

  private retrying<T>(attempt: () => T): T {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      try {
        return attempt();
      } catch (thrown) {
        const { code = '', path = '' } = thrown as NodeJS.ErrnoException;
        const isOvertaken = ['ENOENT', 'ENOTEMPTY'].includes(code) && path.startsWith(this.folder);
        if (!isOvertaken) throw toFailure(thrown, 'cannot keep the state of the schedules');
      }
    }
    throw this.damaged();
  }

  private damaged(): Failure {
    const message = `the state of the schedules in ${this.folder} is damaged`;
    const hint = 'remove that folder; the schedules then go on from their next turns';
    return new Failure({ kind: 'InvalidState', message, hint });
  }
}
