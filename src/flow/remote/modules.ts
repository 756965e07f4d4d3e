import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { toFailure } from '../../events/failure.js';

type Exports = Readonly<Record<string, unknown>>;

export function pathOf(module: string | URL): string {
  const path = String(module).startsWith('file:') ? fileURLToPath(module) : String(module);
  try {
    return realpathSync(path);
  } catch (thrown) {
    throw toFailure(thrown, 'cannot find the module of the flow');
  }
}

/** Nothing under `node -e` or in the REPL. */
export function mainScript(): string | undefined {
  const [, script] = process.argv;
  return script === undefined ? undefined : resolved(resolve(script), resolve(script));
}

/** Where capdag is not installed beside the module, a hook supplies it. That costs a thread. */
export async function importModule(path: string): Promise<Exports> {
  if (resolved('capdag/flow', path)) return (await import(pathToFileURL(path).href)) as Exports;
  const { load } = await import('../../module-host/load.js');
  return (await load(path)).exports;
}

function resolved(specifier: string, from: string): string | undefined {
  try {
    return createRequire(from).resolve(specifier);
  } catch {
    return undefined;
  }
}

/** Whether this path, URL or stack frame is of a file that is neither a package's nor ours. */
export function isUsersCode(place: string): boolean {
  const here = new URL('.', import.meta.url);
  const others = ['/node_modules/', here.href, fileURLToPath(here)];
  return /(^|[ (])(file:\/\/)?\//.test(place) && !others.some((other) => place.includes(other));
}
