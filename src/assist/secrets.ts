import { isUtf8 } from 'node:buffer';

import { masked } from '../events/secrets.js';
import { encodedLike } from '../io/rewrite.js';
import { utf16Of } from '../values/text-start.js';
import { withoutKeys } from './models/endpoint.js';

/** Masks the project's declared secrets, and the keys of model providers. */
export function concealed(text: string): string {
  return withoutKeys(masked(text));
}

/** The same for a file, in its own encoding. A file with no secret is given back as it is. */
export function concealedBytes(bytes: Buffer): Buffer {
  const utf16 = utf16Of(bytes);
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = utf16 ? new TextDecoder(utf16).decode(bytes) : bytes.toString(encoding);
  const shown = concealed(text);
  if (shown === text) return bytes;
  return utf16 ? encodedLike(bytes, shown) : Buffer.from(shown, encoding);
}

export function holdsSecret(bytes: Buffer): boolean {
  return concealedBytes(bytes) !== bytes;
}
