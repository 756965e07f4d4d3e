import { withoutSecrets } from '../events/credentials.js';
import { Stored } from './disk.js';
import type { Item } from './item.js';

const PREVIEW_CHARACTERS = 60;
const SCANNED_CHARACTERS = 1024;

/** The start of an item, by which a message names it. Nothing if it is on disk or is not text. */
export function preview({ content }: Item): string | undefined {
  if (content instanceof Stored) return undefined;
  const start =
    typeof content === 'string' ? content : content.toString('utf8', 0, 4 * SCANNED_CHARACTERS);
  if (start.includes('\0')) return undefined;
  // Items are often URLs, and a preview ends up in logs.
  const shown = withoutSecrets(start, SCANNED_CHARACTERS);
  // The copy lets go of the whole batch of text that `content` may be a slice of.
  const characters = [...shown];
  const more = characters.length > PREVIEW_CHARACTERS ? '…' : '';
  return characters.slice(0, PREVIEW_CHARACTERS).join('') + more;
}
