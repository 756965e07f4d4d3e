import { type Item, withoutSecrets } from 'capdag/sdk';

const MAX_QUOTED_LENGTH = 80;
/** A password is recognised by the `@` after it, which may lie past the quoted part. */
const SCANNED_CHARACTERS = 1024;

/** A user's text for a message. */
export function quote(text: string): string {
  const shown = withoutSecrets(text, SCANNED_CHARACTERS);
  return JSON.stringify(
    shown.length > MAX_QUOTED_LENGTH ? `${shown.slice(0, MAX_QUOTED_LENGTH)}…` : shown,
  );
}

/** Whether messages hide the value of a field with this name. */
export function isSecretName(name: string): boolean {
  return withoutSecrets(
    `{"${name.replace(/["'\r\n]/g, '').slice(0, MAX_QUOTED_LENGTH)}":0}`,
  ).endsWith('"…"}');
}

export function withoutBom(text: string): string {
  return text !== '' && text.charCodeAt(0) === 0xfeff ? text.slice(1) : text;
}

/** Copies a string, which may be a slice that keeps its whole batch in memory. */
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
