import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

import { KeyedMutex } from '../../../async/keyed-mutex.js';
import { Failure, toFailure, usage } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { ProjectFlag } from '../../../project/project-flag.js';
import type { Trust } from '../../../project/trust.js';
import type { Saved } from '../../api/files.js';
import type { Caller } from '../route.js';
import { git, isGitSatisfied, prefixOf } from './git.js';

/** What git keeps while each of these is under way. */
const UNDER_WAY = Object.entries({
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
});

/** Commits files as they are saved, if the project's setting says so. */
export class Committer {
  readonly setting: ProjectFlag;
  private readonly mutex = new KeyedMutex<'index'>();
  /** The turn of each file's latest save, while that waits. */
  private readonly latest = new Map<string, unknown>();

  constructor(
    private readonly folder: string,
    private readonly trust: Trust,
  ) {
    this.setting = new ProjectFlag(folder, 'commit-on-save');
  }

  /** For files that were written together. Each has a commit of its own. */
  async savedAll(paths: readonly string[], caller: Caller): Promise<Saved> {
    const all = await Promise.all(paths.map((path) => this.saved(path, caller)));
    return all.find(({ notCommitted }) => notCommitted) ?? {};
  }

  /** To be called right after the file was written. It never rejects, since the save stands. */
  async saved(given: string, caller: Caller, note = ''): Promise<Saved> {
    if (!this.setting.isSet) return {};
    const turn = this.mutex.take('index');
    try {
      const path = pathIn(this.folder, given);
      this.latest.set(path, turn);
      await turn.due;
      // A later save is committed in its own turn, with its own author.
      if (this.latest.get(path) !== turn) return {};
      this.latest.delete(path);
      // Committing runs the repository's hooks and filters.
      if (!this.trust.isGiven) throw usage('the project is not trusted');
      await commit(join(this.folder, path), path + note, caller);
      return {};
    } catch (thrown) {
      const { kind, message, context, hint } = toFailure(thrown);
      const shown = `${given} was saved, but not committed: ${message}`;
      return { notCommitted: { kind, message: shown, context, hint } };
    } finally {
      turn.release();
    }
  }
}

/** Commits this file alone. One that is unchanged, or that git is told to ignore, is left. */
async function commit(file: string, described: string, caller: Caller): Promise<void> {
  const [folder, name] = [dirname(file), basename(file)];
  if ((await prefixOf(folder)) === undefined)
    throw usage('it is in no git repository', 'run `git init`, or turn off commit on save');
  const listed = await git(folder, [
    'status',
    '--porcelain',
    '-z',
    '--ignored',
    '-uall',
    '--',
    name,
  ]);
  const state = listed.toString('utf8', 0, 2);
  if (state === '' || state === '!!') return;
  await refuseIfBusy(folder);
  const isNew = state === '??';
  // The staged text would be lost if it is neither the old one nor the new.
  if (!isNew && state[0] !== ' ')
    throw usage('it has staged changes', 'commit or unstage them in a terminal');
  const env = await identityOf(folder, caller);
  const message = `--message=${isNew ? 'Add' : 'Update'} ${described}`;
  if (isNew) await git(folder, ['add', '--intent-to-add', '--', name]);
  try {
    await git(folder, ['commit', '--quiet', '--only', message, '--', name], env);
  } catch (thrown) {
    if (isNew) await isGitSatisfied(git(folder, ['reset', '--quiet', '--', name]));
    throw thrown;
  }
}

async function refuseIfBusy(folder: string): Promise<void> {
  const own = resolve(
    folder,
    (await git(folder, ['rev-parse', '--git-dir'])).toString().slice(0, -1),
  );
  const [, work] = UNDER_WAY.find(([mark]) => existsSync(join(own, mark))) ?? [];
  const busy = (message: string, hint: string): Failure =>
    new Failure({ kind: 'GitBusy', message, hint });
  if (work) throw busy(`${work} is under way`, 'finish or abort it in a terminal');
  if (!(await isGitSatisfied(git(folder, ['symbolic-ref', '--quiet', 'HEAD']))))
    throw busy('the repository is on no branch', 'switch to one in a terminal');
}

/** An account is the author. Git's own identity, if it has one, is the committer and the token's author. */
async function identityOf(
  folder: string,
  { name, tokenId }: Caller,
): Promise<Record<string, string>> {
  const asIs = { GIT_CONFIG_PARAMETERS: "'user.useConfigOnly=true'" };
  const hasOwn = await isGitSatisfied(git(folder, ['var', 'GIT_COMMITTER_IDENT'], asIs));
  const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: '' };
  if (hasOwn) return tokenId === undefined ? {} : author;
  return { ...author, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: '' };
}
