/** Controls but the tab, the marks that reorder a line, and the stand-ins for bytes in a name. */
const UNSAFE = /(?!\t)[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

const NAMED: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r' };

/** Users' text as one line that cannot steer a terminal. */
export function escapeControls(text: string): string {
  return text.replace(UNSAFE, (character) => {
    const unit = character.charCodeAt(0);
    const isByte = unit < 0x80 || (unit >= 0xdc80 && unit <= 0xdcff);
    const digits = (isByte ? unit & 0xff : unit).toString(16).padStart(isByte ? 2 : 4, '0');
    return NAMED[character] ?? `\\${isByte ? 'x' : 'u'}${digits}`;
  });
}
