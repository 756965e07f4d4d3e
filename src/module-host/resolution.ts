import { existsSync, readFileSync } from 'node:fs';
import type { ResolveFnOutput, ResolveHookContext } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { typeScriptImport } from './typescript.js';

/** `capdag/sdk` is always our copy, because the runtime recognises items and errors by class. */
export function ownModule(specifier: string): ResolveFnOutput | undefined {
  return specifier === 'capdag/sdk' ? built('sdk-hosted.js') : undefined;
}

/** What Node is asked to resolve in place of `specifier`. */
export function targetOf(specifier: string, { parentURL }: ResolveHookContext): string {
  const file =
    parentURL?.startsWith('file:') && typeScriptImport(specifier, fileURLToPath(parentURL));
  return file ? pathToFileURL(file).href : specifier;
}

export function fileOf(specifier: string, { url }: ResolveFnOutput): string[] {
  return url.startsWith('file:') && !ownModule(specifier) ? [fileURLToPath(url)] : [];
}

export function afterFailure(
  thrown: unknown,
  specifier: string,
  { parentURL }: ResolveHookContext,
): ResolveFnOutput {
  // So that a flow module works without capdag installed beside it.
  if (specifier === 'capdag/flow') return built('flow.js');
  const error = thrown as Error;
  const place = parentURL?.startsWith('file:') && placeOf(specifier, parentURL);
  // Node names the file but not the line, so the import is added as a frame.
  if (place) error.stack += `\n    at ${place}`;
  throw error;
}

function built(name: string): ResolveFnOutput {
  return { url: new URL(name, import.meta.url).href, shortCircuit: true };
}

function placeOf(specifier: string, importer: string): string | undefined {
  const text = existsSync(new URL(importer)) ? readFileSync(new URL(importer), 'utf8') : '';
  for (const [index, line] of text.split('\n').entries()) {
    const column = Math.max(...[...'\'"`'].map((quote) => line.indexOf(quote + specifier + quote)));
    if (column >= 0) return `${importer}:${index + 1}:${column + 1}`;
  }
}
