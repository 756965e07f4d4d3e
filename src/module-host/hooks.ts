import type { InitializeHook, ResolveHook } from 'node:module';
import type { MessagePort } from 'node:worker_threads';

import { afterFailure, fileOf, ownModule } from './resolution.js';

/* Node runs these on a thread of its own, for every import of a module. */

let loaded: MessagePort;

export const initialize: InitializeHook<MessagePort> = (port) => {
  loaded = port;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  try {
    const resolved = ownModule(specifier) ?? (await next(specifier, context));
    for (const file of fileOf(specifier, resolved)) loaded.postMessage(file);
    return resolved;
  } catch (thrown) {
    return afterFailure(thrown, specifier, context);
  }
};
