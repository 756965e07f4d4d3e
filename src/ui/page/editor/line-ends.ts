/*
 * The editor holds a text without its BOM, and with LF if all of its lines end in CRLF. In a file
 * that mixes the two, each CR stays as a character of its line. Either way no byte is lost.
 */

const BOM = /^\ufeff(?!\ufeff)/;

function isCrlf(stored: string): boolean {
  return stored.includes('\r\n') && !/(?<!\r)\n|\r\r\n/.test(stored);
}

export function toEdited(stored: string): string {
  const text = stored.replace(BOM, '');
  return isCrlf(text) ? text.replaceAll('\r\n', '\n') : text;
}

/** Gives `edited` the BOM and the line ends of `like`. */
export function toStored(edited: string, like: string): string {
  const text = isCrlf(like) ? edited.replace(/\r?\n/g, '\r\n') : edited;
  return BOM.test(like) ? text.replace(/^\ufeff?/, '\ufeff') : text;
}
