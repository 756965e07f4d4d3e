import { readFileSync, realpathSync } from 'node:fs';
import * as modules from 'node:module';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';

import type { FilesUsed } from './greeting.js';
import { watchReads } from './reads.js';
import { afterFailure, fileOf, ownModule, targetOf } from './resolution.js';
import { isTypeScript, loadTypeScript } from './typescript.js';

/** Any import but one of Node's own modules. */
const IMPORTS = /(?<![.\w])(?:from|import)\s*(?:\/[/*]|['"](?!node:)|\((?!['"]node:))/;

interface Loaded {
  readonly exports: Readonly<Record<string, unknown>>;
  readonly files: FilesUsed;
}

export async function load(path: string): Promise<Loaded> {
  const needsHooks = isTypeScript(path) || IMPORTS.test(readFileSync(path, 'utf8'));
  const resolved = needsHooks ? hook() : () => [];
  // A module must find no trace of our own files, which would also change what `--resume` keeps.
  const { cache } = modules.createRequire(path);
  for (const file of Object.keys(cache))
    if (dirname(file) === import.meta.dirname) delete cache[file];
  process.mainModule = undefined;
  const stopWatching = watchReads();
  const exports = (await import(pathToFileURL(path).href)) as Loaded['exports'];
  const opened = stopWatching();
  const loaded = [...Object.keys(cache), ...resolved()];
  const read = opened.filter((file) => !loaded.includes(file) && !file.includes('/node_modules/'));
  return { exports, files: { loaded, read: read.filter((file) => file !== realpathSync(path)) } };
}

type Next = (specifier: string, context: modules.ResolveHookContext) => modules.ResolveFnOutput;
type RegisterHooks = (hooks: {
  resolve(
    specifier: string,
    context: modules.ResolveHookContext,
    next: Next,
  ): modules.ResolveFnOutput;
  load(
    url: string,
    context: modules.LoadHookContext,
    next: (url: string, context: modules.LoadHookContext) => modules.LoadFnOutput,
  ): modules.LoadFnOutput;
}) => void;

/** Installs the import hooks. Returns a function that lists the files imported so far. */
function hook(): () => string[] {
  const files: string[] = [];
  const { registerHooks } = modules as { registerHooks?: RegisterHooks };
  if (registerHooks !== undefined) {
    registerHooks({
      resolve(specifier, context, next) {
        try {
          const resolved = ownModule(specifier) ?? next(targetOf(specifier, context), context);
          files.push(...fileOf(specifier, resolved));
          return resolved;
        } catch (thrown) {
          return afterFailure(thrown, specifier, context);
        }
      },
      load: (url, context, next) => loadTypeScript(url) ?? next(url, context),
    });
    return () => files;
  }
  // Before Node 22.15, hooks need a thread of their own, which adds half to the start-up time.
  const { MessageChannel, receiveMessageOnPort } = process.getBuiltinModule('node:worker_threads');
  const { port1, port2 } = new MessageChannel();
  modules.register(new URL('module-hooks.js', import.meta.url), {
    data: port2,
    transferList: [port2],
  });
  return () => {
    for (let each; (each = receiveMessageOnPort(port1));) files.push(each.message as string);
    port1.close();
    return files;
  };
}
