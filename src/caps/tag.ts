/**
 * What a URN says about one key: a set of states, each "absent" or one value. The set holds either
 * the listed values or all the others, so every spelling is a case of one shape.
 */
export interface Tag {
  readonly absent: boolean;
  readonly others: boolean;
  readonly listed: ReadonlySet<string>;
}

export const ANYTHING: Tag = { absent: true, others: true, listed: new Set() };
export const PRESENT: Tag = { absent: false, others: true, listed: new Set() };
export const ABSENT: Tag = { absent: true, others: false, listed: new Set() };

const allows = (tag: Tag, value: string): boolean => tag.listed.has(value) !== tag.others;

export function isSubset(a: Tag, b: Tag): boolean {
  if ((a.absent && !b.absent) || (a.others && !b.others)) return false;
  for (const value of a.others ? b.listed : a.listed) {
    if (allows(a, value) && !allows(b, value)) return false;
  }
  return true;
}

export const isSame = (a: Tag, b: Tag): boolean => isSubset(a, b) && isSubset(b, a);

function combine(a: Tag, b: Tag, keep: (inA: boolean, inB: boolean) => boolean): Tag {
  const others = keep(a.others, b.others);
  const listed = [...a.listed, ...b.listed].filter(
    (value) => keep(allows(a, value), allows(b, value)) !== others,
  );
  return { absent: keep(a.absent, b.absent), others, listed: new Set(listed) };
}

export const union = (a: Tag, b: Tag): Tag => combine(a, b, (inA, inB) => inA || inB);

/** Undefined if no state is in both. */
export function intersection(a: Tag, b: Tag): Tag | undefined {
  const both = combine(a, b, (inA, inB) => inA && inB);
  return both.absent || both.others || both.listed.size > 0 ? both : undefined;
}

/** The one value that the tag allows, if it allows nothing else. */
export function exactValue(tag: Tag): string | undefined {
  return tag.absent || tag.others || tag.listed.size !== 1 ? undefined : [...tag.listed][0];
}

/** The spellings, each with how specific it is. */
const SCORES = { '?k': 0, 'k?=v': 1, 'k=v|!': 1, k: 2, 'k!=v': 3, 'k=v': 3, '!k': 5 };

function formOf({ absent, others, listed }: Tag): keyof typeof SCORES {
  if (listed.size === 0) return others ? (absent ? '?k' : 'k') : '!k';
  if (others) return absent ? 'k?=v' : 'k!=v';
  return absent ? 'k=v|!' : 'k=v';
}

export const score = (tag: Tag): number =>
  exactValue(tag) === undefined ? SCORES[formOf(tag)] : 4;

/** Compares by code point; `<` on strings compares by UTF-16 unit. */
export function compareText(a: string, b: string): number {
  for (let i = 0; i < a.length && i < b.length; i++) {
    const difference = a.codePointAt(i)! - b.codePointAt(i)!;
    if (difference !== 0) return difference;
  }
  return a.length - b.length;
}

export const isAscii = (text: string): boolean => !/[^\0-\x7f]/.test(text);

/** ASCII is tested apart, because Unicode's tables take long to load. */
function needsQuotes(value: string): boolean {
  if (isAscii(value)) return /^[*?!]|[;=|"\\\sA-Z]/.test(value);
  return /^[*?!]|[;=|"\\\p{White_Space}\p{Changes_When_Lowercased}]/u.test(value);
}

const quote = (value: string): string =>
  needsQuotes(value) ? `"${value.replace(/["\\]/g, '\\$&')}"` : value;

export function formatTag(key: string, tag: Tag): string {
  const values = [...tag.listed].sort(compareText).map(quote).join('|');
  return formOf(tag).replace(/[kv]/g, (letter) => (letter === 'k' ? key : values));
}
