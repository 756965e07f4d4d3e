import type { MediaUrn } from '../../caps/media-urn.js';
import { extensionOf, suitsLines, typeOfExtension } from '../../caps/shorthand.js';

/** What a node of a route holds. */
export interface NodeForm {
  readonly type: MediaUrn;
  /** Its values are the pieces of a file, such as rows or pages, and not whole files. */
  readonly isSplit: boolean;
}

const SYNONYMS = [
  ['jpg', 'jpeg'],
  ['tif', 'tiff'],
  ['yaml', 'yml'],
  ['html', 'htm'],
  ['md', 'markdown'],
  ['jsonl', 'ndjson'],
];

/** The type, and the same under the format's other extension. */
export function spellingsOf(type: MediaUrn): MediaUrn[] {
  const extension = type.value('ext') ?? '';
  const names = SYNONYMS.find((each) => each.includes(extension));
  return names && type.equivalentTo(typeOfExtension(extension))
    ? names.map(typeOfExtension)
    : [type];
}

/** The word for a form in a cap's `reads`: `records`, `lines`, or an extension. */
export function formatOf({ type, isSplit }: NodeForm): string {
  const extension = extensionOf(type);
  if (!isSplit || !suitsLines(type)) return extension;
  return extension === 'json' ? 'records' : extension === 'txt' ? 'lines' : extension;
}

export function isPlainText(type: MediaUrn): boolean {
  return type.has('enc') && extensionOf(type) === 'txt';
}

/** A form meets a goal if it conforms to it, or if it is written as a file of that extension. */
export function meeting(goal: MediaUrn): (form: NodeForm) => boolean {
  const types = spellingsOf(goal);
  const extensions = types.flatMap((type) => {
    const extension = type.value('ext');
    return extension && /^\w+$/.test(extension) && type.equivalentTo(typeOfExtension(extension))
      ? [extension]
      : [];
  });
  return (form) =>
    types.some((type) => form.type.satisfies(type)) ||
    (extensions.length > 0 &&
      form.type.has('enc') &&
      extensions.includes(formatOf(form) === 'records' ? 'jsonl' : extensionOf(form.type)));
}
