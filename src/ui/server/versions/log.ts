import { basename, dirname, join, relative } from 'node:path';

import { isPathIn } from '../../../io/path-in.js';
import type { Commit } from '../../api/versions.js';
import { git, isGitSatisfied, prefixOf } from './git.js';

const MAX_COMMITS = 500;
/** Git also lists the merges that made no version, of which there may be many. */
const MAX_LISTED = 20_000;
const RAW = [
  ...['--raw', '-z', '--no-abbrev', '--no-relative', '--no-color'],
  // These would start programs that the repository names.
  ...['--no-ext-diff', '--no-textconv'],
];
/** With `-c`, a merge has a change only if the file differs from that of every parent. */
const LOG = [
  ...[...RAW, '-c', '--root', '--full-history', '--date-order', '--no-follow', '--no-renames'],
  ...['--no-show-signature', '--encoding=UTF-8', `--max-count=${MAX_LISTED}`],
  '--format=%H%x00%P%x00%ct%x00%aN%x00%aI%x00%s',
];
/** A commit's fields, then its change: modes and blobs, each the parents' and then its own. */
const ENTRY =
  /(?<id>[\da-f]{40,})\0(?<parents>[\da-f ]*)\0(?<committed>\d+)\0(?<author>[^\0]*)\0(?<time>[^\0]*)\0(?<subject>[^\0]*)\0[\n\0]:+(?<modes>(?:\d{6} )+)(?<blobs>[\da-f ]+) [A-Z]+\0(?<path>[^\0]*)\0/g;
const RENAME = /^:100\d+ \d+ (?<blob>\w+) \w+ [RC]\d+\0(?<path>[^\0]*)\0/;

export interface Version extends Commit {
  /** The ids of the blobs. Undefined where there was no ordinary file. */
  readonly before: string | undefined;
  readonly after: string | undefined;
}

interface Change extends Omit<Version, 'from' | 'before'> {
  /** In seconds. */
  readonly committed: number;
  readonly parents: readonly { readonly id: string; readonly blob: string | undefined }[];
}

/**
 * The commits that changed the file at this absolute path, through renames within `project`.
 * Undefined outside a repository. It reads only stored objects, so no filter runs.
 *
 * `git log --follow` knows one name at a time, and so loses commits where branches differ in it.
 * Here each earlier name has a log of its own, from the last commit that had it.
 */
export async function logOf(
  project: string,
  file: string,
): Promise<{ versions: Version[]; hasMore: boolean } | undefined> {
  const folder = dirname(file);
  const prefix = await prefixOf(folder);
  if (prefix === undefined) return undefined;
  const hasCommits = await isGitSatisfied(git(folder, ['rev-parse', '--verify', 'HEAD']));
  const names = hasCommits ? [{ start: 'HEAD', name: basename(file) }] : [];
  const found = new Map<string, Version & Pick<Change, 'committed'>>();
  for (const { start, name } of names) {
    for (const { parents, ...change } of await changesOf(folder, prefix, name, start)) {
      // A rename is also the removal of the old name, which must not hide it.
      if (found.get(change.id)?.after) continue;
      const olds: { blob: string; name?: string }[] = [];
      for (const { id, blob } of parents) {
        const old = !blob && change.after && (await origin(folder, prefix, name, id, change.id));
        if (blob) olds.push({ blob });
        // Git takes any similar file for the original, even one that the page may not show.
        if (!old || !isPathIn(project, join(folder, old.name))) continue;
        olds.push(old);
        names.push({ start: id, name: old.name });
      }
      found.set(change.id, { ...change, from: olds[0]?.name, before: olds[0]?.blob });
    }
  }
  const all = [...found.values()].sort((a, b) => b.committed - a.committed);
  return { versions: all.slice(0, MAX_COMMITS), hasMore: all.length > MAX_COMMITS };
}

/** Newest first, from the commit `start`. Names are relative to `folder`, which is at `prefix`. */
async function changesOf(
  folder: string,
  prefix: string,
  name: string,
  start: string,
): Promise<Change[]> {
  const printed = (await git(folder, ['log', ...LOG, start, '--', name])).toString();
  const changes = [...printed.matchAll(ENTRY)].flatMap(({ groups }) => {
    const { id = '', author = '', time = '', subject = '', ...raw } = groups!;
    if (raw.path !== join(prefix, name)) return [];
    const modes = raw.modes!.split(' ');
    const blobs = raw
      .blobs!.split(' ')
      .map((blob, at) => (/^100/.test(modes[at]!) ? blob : undefined));
    const parents = (raw.parents!.match(/\w+/g) ?? []).map((id, at) => ({ id, blob: blobs[at] }));
    const committed = Number(raw.committed);
    return { id, author, time, subject, committed, parents, after: blobs.at(-1) };
  });
  return changes.slice(0, MAX_COMMITS + 1);
}

/** The file of `parent` that `commit` renamed or copied to `name`. */
async function origin(
  folder: string,
  prefix: string,
  name: string,
  parent: string,
  commit: string,
): Promise<{ name: string; blob: string } | undefined> {
  const args = ['diff-tree', '-r', '--follow', ...RAW, parent, commit, '--', name] as const;
  const old = RENAME.exec((await git(folder, args)).toString())?.groups;
  return old && { name: relative(`/${prefix}`, `/${old.path}`), blob: old.blob! };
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
