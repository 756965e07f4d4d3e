/**
 * Finds any of some short words, in any letter case. A regular expression tries each of them at
 * nearly every place, and takes longer than this look at a table.
 */
export class StemFinder {
  /** By hash, whether a stem may end with those characters. */
  private readonly mayEnd = new Uint8Array(0x8000);
  private readonly ends: RegExp;

  /** The stems are in lower case, and have only letters and blanks. */
  constructor(stems: readonly string[]) {
    this.ends = new RegExp(`(?<=${stems.join('|')})`, 'iy');
    for (const stem of stems) {
      let hashes = stem.length < 3 ? Array.from({ length: 32 }, (_, any) => any) : [0];
      for (const letter of stem.slice(-3)) {
        const codes = new Set([letter, letter.toUpperCase()].map((each) => each.charCodeAt(0)));
        hashes = hashes.flatMap((hash) => [...codes].map((code) => roll(hash, code)));
      }
      for (const hash of hashes) this.mayEnd[hash] = 1;
    }
  }

  /** Whether the end of some stem in the text passes a test. */
  some(text: string, test: (end: number) => boolean): boolean {
    const { mayEnd, ends } = this;
    for (let end = 0; (end = nextEnd(text, end, mayEnd)) > 0;) {
      ends.lastIndex = end;
      if (ends.test(text) && test(end)) return true;
    }
    return false;
  }
}

/** The next place after `from` where a stem may end, or 0. */
function nextEnd(text: string, from: number, mayEnd: Uint8Array): number {
  const { length } = text;
  for (let at = from > 2 ? from - 2 : 0, hash = 0; at < length; at++) {
    hash = roll(hash, text.charCodeAt(at));
    if (mayEnd[hash] === 1 && at >= from) return at + 1;
  }
  return 0;
}

/** A hash of the last three characters, since earlier ones are shifted out. */
function roll(hash: number, code: number): number {
  // Named constants would be loaded anew for each character.
  return ((hash << 5) ^ code) & 0x7fff;
}
