import { isUtf8 } from 'node:buffer';
import { lstatSync, statSync } from 'node:fs';
import { basename, dirname, format, join, parse } from 'node:path';

import { Failure, usage } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { writeAtomically } from '../../../io/write-atomically.js';
import { MAX_TEXT_BYTES } from '../../api/files.js';
import { getFileLog, getVersion, restoreVersion } from '../../api/versions.js';
import { readContent, saveText } from '../files/text.js';
import type { Project } from '../project.js';
import { route, type ApiRoute } from '../route.js';
import { git } from './git.js';
import { bytesOf, logOf, type Version } from './log.js';

export function versionRoutes({ folder, trust, committer }: Project): ApiRoute[] {
  const fileAt = (path: string): string => {
    const real = pathIn(folder, path);
    if (real === '.') throw usage(`"${path}" is not the name of a file`);
    return join(folder, real);
  };
  const textOf = async (file: string, blob: string | undefined): Promise<string> => {
    const bytes = await bytesOf(file, blob, trust.isGiven);
    if (bytes.length <= MAX_TEXT_BYTES && isUtf8(bytes) && !bytes.includes(0))
      return bytes.toString();
    throw usage(`that version is not UTF-8 text of at most ${MAX_TEXT_BYTES >> 20} MiB`);
  };
  return [
    route(getFileLog, async ({ path }) => {
      try {
        const log = await logOf(folder, fileAt(path));
        if (!log) return { kind: 'no-repository' } as const;
        return { kind: 'log', commits: log.versions, hasMore: log.hasMore } as const;
      } catch (thrown) {
        if (thrown instanceof Failure && thrown.kind === 'NoGit')
          return { kind: 'no-git' } as const;
        throw thrown;
      }
    }),
    route(getVersion, async ({ path, commit }) => {
      const file = fileAt(path);
      const { before, after } = find((await logOf(folder, file))?.versions, commit);
      return { before: await textOf(file, before), after: await textOf(file, after) };
    }),
    route(restoreVersion, async ({ path, commit }, { caller }) => {
      const file = fileAt(path);
      const { versions = [] } = (await logOf(folder, file)) ?? {};
      const { id, after } = find(versions, commit);
      if (after === undefined) throw usage('that commit removed the file');
      const text = await textOf(file, after);
      const present = readContent(folder, path);
      if (present.kind !== 'text') throw usage(`${path} is not a text file`);
      const isKept = present.text === text || (await isCommitted(file, present.text, versions));
      const copy = isKept ? undefined : freePathBeside(file);
      if (copy) writeAtomically(copy, present.text, { mode: statSync(file).mode & 0o777 });
      // It is refused if the file has changed since it was read.
      saveText(folder, path, text, present.version);
      const saved = await committer.saved(path, caller, `, back to ${id.slice(0, 7)}`);
      return { ...saved, copy: copy && pathIn(folder, copy) };
    }),
  ];
}

function find(versions: readonly Version[] | undefined, commit: string): Version {
  const found = versions?.find(({ id }) => id === commit);
  if (found) return found;
  throw new Failure({ kind: 'NotFound', message: "that commit is not in the file's history" });
}

/** Whether one of these commits would give this text of the file back, but for its line ends. */
async function isCommitted(file: string, text: string, all: readonly Version[]): Promise<boolean> {
  const blob = (await git(dirname(file), ['hash-object', '--', basename(file)])).toString().trim();
  if (!all.some(({ after }) => after === blob)) return false;
  // A filter may leave a part out of what is stored, such as the outputs of a notebook.
  const stored = (await bytesOf(file, blob, true)).toString();
  return stored.replaceAll('\r\n', '\n') === text.replaceAll('\r\n', '\n');
}

function freePathBeside(file: string): string {
  const { dir, name, ext } = parse(file);
  for (let count = 1; ; count++) {
    const path = format({
      dir,
      name: `${name}.before-restore${count > 1 ? `-${count}` : ''}`,
      ext,
    });
    if (!lstatSync(path, { throwIfNoEntry: false })) return path;
  }
}
