import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { getMimeType } from 'hono/utils/mime';

import { builtFile } from '../../project/own-programs.js';

/** A file of the built page. Every address outside /api/ and /assets/ is one of its screens. */
export function pageFile(path: string): Response | undefined {
  if (path.startsWith('/api/')) return undefined;
  const folder = builtFile('page');
  const asset = /^\/assets\/(.*)/s.exec(path)?.[1];
  const name = asset ?? 'index.html';
  if (!readdirSync(folder).includes(name)) return undefined;
  // An asset's name has a hash of its content.
  const caching = asset === undefined ? 'no-cache' : 'max-age=31536000, immutable';
  const headers = { 'content-type': getMimeType(name)!, 'cache-control': caching };
  return new Response(readFileSync(join(folder, name)), { headers });
}
