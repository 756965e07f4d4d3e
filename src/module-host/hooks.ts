import { readFileSync } from 'node:fs';
import type { InitializeHook, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { MessagePort } from 'node:worker_threads';

/* Node runs these on a thread of its own, for every import of a module. */

let loaded: MessagePort;

export const initialize: InitializeHook<MessagePort> = (port) => {
  loaded = port;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  // Even where another copy is installed: the runtime knows its own items and errors by class.
  if (specifier === 'capdag/sdk') {
    return { url: new URL('sdk.js', import.meta.url).href, shortCircuit: true };
  }
  try {
    const resolved = await next(specifier, context);
    if (resolved.url.startsWith('file:')) loaded.postMessage(fileURLToPath(resolved.url));
    return resolved;
  } catch (thrown) {
    // A flow needs nothing installed beside it.
    if (specifier === 'capdag/flow') {
      return { url: new URL('flow.js', import.meta.url).href, shortCircuit: true };
    }
    const error = thrown as Error;
    const place = context.parentURL?.startsWith('file:') && placeOf(specifier, context.parentURL);
    // Node names the file but not the line, so the import is added as a frame.
    if (place) error.stack += `\n    at ${place}`;
    throw error;
  }
};

function placeOf(specifier: string, importer: string): string | undefined {
  const lines = readFileSync(new URL(importer), 'utf8').split('\n');
  for (const [index, line] of lines.entries()) {
    const column = Math.max(...[...'\'"`'].map((quote) => line.indexOf(quote + specifier + quote)));
    if (column >= 0) return `${importer}:${index + 1}:${column + 1}`;
  }
}
