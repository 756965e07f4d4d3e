/*
 * The editor holds a text without its BOM, and with LF if all of its lines end in CRLF. In a file
 * that mixes the two, each CR stays as a character of its line. Either way no byte is lost.
 */

const BOM = '\ufeff';

function isCrlf(stored: string): boolean {
  return stored.includes('\r\n') && !/(?<!\r)\n/.test(stored);
}

export function toEdited(stored: string): string {
  const text = stored.startsWith(BOM) ? stored.slice(1) : stored;
  return isCrlf(text) ? text.replaceAll('\r\n', '\n') : text;
}

/** Gives `edited` the BOM and the line ends of `like`. */
export function toStored(edited: string, like: string): string {
  const text = isCrlf(like) ? edited.replaceAll('\n', '\r\n') : edited;
  return like.startsWith(BOM) ? BOM + text : text;
}
