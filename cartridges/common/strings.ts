import type { Item } from 'capdag/sdk';

const QUOTE_LIMIT = 80;

/** A user's text for a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTE_LIMIT ? `${text.slice(0, QUOTE_LIMIT)}…` : text);
}

export function withoutBom(text: string): string {
  return text.startsWith('\ufeff') ? text.slice(1) : text;
}

/** A string may be a slice that keeps its whole batch alive. This one stands alone. */
export function copyOf(text: string): string {
  return structuredClone(text);
}

/** An item in memory, undecoded. */
export function contentOf(item: Item): string | Buffer {
  return typeof item.content === 'string' ? item.content : item.bytes();
}

/** The order of code points, and so of UTF-8 bytes. `<` alone misplaces those above U+FFFF. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let at = 0;
  while (at < shared && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
