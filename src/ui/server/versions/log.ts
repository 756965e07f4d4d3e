import { basename, dirname, join, relative } from 'node:path';

import { isPathIn } from '../../../io/path-in.js';
import type { Commit } from '../../api/versions.js';
import { git, isGitSatisfied, prefixOf } from './git.js';

const MAX_COMMITS = 500;
const LOG = [
  ...['--follow', '--raw', '--root', '-z', '--no-abbrev', '--no-relative', '--no-color'],
  // These would start programs that the repository names.
  ...['--no-show-signature', '--no-ext-diff', '--no-textconv'],
  ...['--encoding=UTF-8', '--format=%H%x00%aN%x00%aI%x00%s', `--max-count=${MAX_COMMITS + 1}`],
];
/** A commit's four fields, then its change: modes, blobs, a letter, and one path or two. */
const ENTRY =
  /(?<id>[\da-f]{40,})\0(?<author>[^\0]*)\0(?<time>[^\0]*)\0(?<subject>[^\0]*)\0\n:(?<oldMode>\d+) (?<mode>\d+) (?<before>\w+) (?<after>\w+) (?:[RC]\d+\0(?<from>[^\0]*)|\w)\0(?<path>[^\0]*)\0/g;

export interface Version extends Commit {
  /** The ids of the blobs. Undefined where there was no ordinary file. */
  readonly before: string | undefined;
  readonly after: string | undefined;
}

/**
 * The commits that changed the file at this absolute path, through renames within `project`.
 * Undefined outside a repository. It reads only stored objects, so no filter runs.
 */
export async function logOf(
  project: string,
  file: string,
): Promise<{ versions: Version[]; hasMore: boolean } | undefined> {
  const [folder, name] = [dirname(file), basename(file)];
  const prefix = await prefixOf(folder);
  if (prefix === undefined) return undefined;
  const hasCommits = await isGitSatisfied(git(folder, ['rev-parse', '--verify', 'HEAD']));
  const printed = hasCommits ? (await git(folder, ['log', ...LOG, '--', name])).toString() : '';
  const paths = new Set([prefix + name]);
  const versions: Version[] = [];
  for (const { groups } of printed.matchAll(ENTRY)) {
    const { id = '', author = '', time = '', subject = '', path = '', ...change } = groups!;
    if (!paths.has(path)) continue;
    const from = change.from && relative(`/${prefix}`, `/${change.from}`);
    // Git takes any similar file for the original, even one that the page may not show.
    const isWithheld = from !== undefined && !isPathIn(project, join(folder, from));
    if (change.from && !isWithheld) paths.add(change.from);
    const before = change.oldMode!.startsWith('100') && !isWithheld ? change.before : undefined;
    const after = change.mode!.startsWith('100') ? change.after : undefined;
    versions.push({
      id,
      author,
      time,
      subject,
      from: isWithheld ? undefined : from,
      before,
      after,
    });
  }
  return { versions: versions.slice(0, MAX_COMMITS), hasMore: versions.length > MAX_COMMITS };
}

/** As it is stored or, with `isTrusted`, as a checkout would write it to `file`. */
export async function bytesOf(
  file: string,
  blob: string | undefined,
  isTrusted: boolean,
): Promise<Buffer> {
  if (blob === undefined) return Buffer.alloc(0);
  const folder = dirname(file);
  const how = isTrusted
    ? ['--filters', `--path=${await prefixOf(folder)}${basename(file)}`]
    : ['blob'];
  return git(folder, ['cat-file', ...how, blob]);
}
