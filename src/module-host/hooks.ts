import type { InitializeHook, LoadHook, ResolveHook } from 'node:module';
import type { MessagePort } from 'node:worker_threads';

import { afterFailure, fileOf, ownModule, targetOf } from './resolution.js';
import { loadTypeScript } from './typescript.js';

/* Node runs these on a thread of its own, for every import of a module. */

let loaded: MessagePort;

export const initialize: InitializeHook<MessagePort> = (port) => {
  loaded = port;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  try {
    const resolved = ownModule(specifier) ?? (await next(targetOf(specifier, context), context));
    for (const file of fileOf(specifier, resolved)) loaded.postMessage(file);
    return resolved;
  } catch (thrown) {
    return afterFailure(thrown, specifier, context);
  }
};

export const load: LoadHook = (url, context, next) => loadTypeScript(url) ?? next(url, context);
