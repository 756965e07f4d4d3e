import { randomUUID } from 'node:crypto';
import { lstatSync, renameSync } from 'node:fs';
import { readdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, normalize } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { toFailure, usage } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { below, makeFolder } from '../../../io/paths.js';
import { STDOUT_IGNORE_FILE } from '../../../run/detached.js';
import {
  awaitChange,
  createFolder,
  type FileContent,
  deleteEntry,
  findFiles,
  findUses,
  listFolder,
  readFile,
  renameEntry,
  saveFile,
  uploadFile,
} from '../../api/files.js';
import type { Project } from '../project.js';
import { type RequestContext, route, type ApiRoute } from '../route.js';
import { exampleRoutes } from './examples.js';
import { Folders } from './listing.js';
import { readContent, requireFree, saveText } from './text.js';
import { usesOf } from './uses.js';

/** Looking again works on every file system and with every way of saving. */
const LOOK_MS = 250;
/** A wait is short, since it holds one of the six connections that a browser allows. */
const LOOKS = 12;

export function fileRoutes(project: Project): ApiRoute[] {
  const { committer, folder } = project;
  const folders = new Folders(folder);
  return [
    ...exampleRoutes(project),
    route(listFolder, ({ path, limit }) => folders.list(path, limit)),
    route(findFiles, ({ text }, { signal }) => folders.find(text, signal)),
    route(readFile, ({ path, known }) => readUnlessKnown(folder, path, known)),
    route(awaitChange, async ({ path, known }, { signal }) => {
      for (let look = 0; look < LOOKS && !signal.aborted; look++) {
        await sleep(LOOK_MS);
        if (readUnlessKnown(folder, path, known)) return true;
      }
      return false;
    }),
    route(saveFile, async ({ path, text, version }, { caller }) => {
      folders.expire();
      const saved = saveText(folder, path, text, version);
      return { ...(await committer.saved(path, caller)), version: saved };
    }),
    route(uploadFile, async ({ path }, { bytes }) => {
      await receive(entryIn(folder, path), path, bytes);
      folders.expire();
    }),
    route(createFolder, ({ path }) => {
      const made = entryIn(folder, path);
      requireFree(made, path);
      makeFolder(made);
      folders.expire();
    }),
    route(findUses, ({ path }) => usesOf(folder, entryIn(folder, path))),
    route(renameEntry, ({ path, to }) => {
      const [source, target] = [entryIn(folder, path), entryIn(folder, to)];
      if (!lstatSync(source, { throwIfNoEntry: false })) throw usage(`there is no file ${path}`);
      if (below(source, target) !== undefined) throw usage(`${path} cannot be moved into itself`);
      requireFree(target, to);
      makeFolder(dirname(target));
      renameSync(source, target);
      folders.expire();
    }),
    route(deleteEntry, async ({ path }) => {
      const entry = entryIn(folder, path);
      if (lstatSync(entry).isDirectory()) await refuseHidden(entry, path);
      await rm(entry, { recursive: true });
      folders.expire();
    }),
  ];
}

function readUnlessKnown(folder: string, path: string, known?: string): FileContent | null {
  // The engine names a file by where it really is, and so must the editor.
  const target = pathIn(folder, path);
  if (target !== path) return { kind: 'link', target };
  const content = readContent(folder, path);
  return content.kind === 'text' && content.version === known ? null : content;
}

/** The absolute path of a folder's entry. For a link, that is the link and not what it leads to. */
function entryIn(folder: string, given: string): string {
  pathIn(folder, given);
  const path = normalize(given);
  if (basename(path).startsWith('.')) throw usage(`"${given}" is not the name of a file`);
  return join(folder, pathIn(folder, dirname(path)), basename(path));
}

async function receive(file: string, shown: string, bytes: RequestContext['bytes']): Promise<void> {
  requireFree(file, shown);
  makeFolder(dirname(file));
  const temporary = join(dirname(file), `.upload.${randomUUID()}`);
  try {
    await writeFile(temporary, bytes, { flag: 'wx', flush: true });
    requireFree(file, shown);
    renameSync(temporary, file);
  } catch (thrown) {
    await rm(temporary, { force: true });
    throw toFailure(thrown, `cannot write ${shown}`);
  }
}

/** The user cannot see hidden files, such as a repository's, and so has not agreed to lose them. */
async function refuseHidden(folder: string, shown: string): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = `${shown}/${entry.name}`;
    if (entry.name.startsWith('.') && !join(folder, entry.name).endsWith(`/${STDOUT_IGNORE_FILE}`))
      throw usage(`nothing was deleted, since ${path} is hidden`, 'delete it in a terminal');
    if (entry.isDirectory()) await refuseHidden(join(folder, entry.name), path);
  }
}
