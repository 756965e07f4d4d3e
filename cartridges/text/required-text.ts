import { syntaxOf } from './pattern-syntax.js';

export interface RequiredText {
  /** Every match holds this text. It may be empty. */
  readonly text: string;
  /** The pattern matches whatever holds the text. */
  readonly isEnough: boolean;
}

const NONE: RequiredText = { text: '', isEnough: false };
/** Neither can be looked for as bytes: a stray byte is read as the one, and the other has no UTF-8. */
const UNSEARCHABLE = /[\ufffd\p{Surrogate}]/u;

/** A text can be found in bytes that have not been decoded, many times as fast as a pattern. */
export function requiredTextOf(pattern: RegExp): RequiredText {
  const [only, ...others] = syntaxOf(pattern)?.alternatives ?? [];
  if (only === undefined || others.length > 0 || pattern.ignoreCase) return NONE;
  const texts = [''];
  for (const element of only.elements) {
    const character = element.type === 'Character' ? String.fromCodePoint(element.value) : '';
    if (character === '' || UNSEARCHABLE.test(character)) texts.push('');
    else texts[texts.length - 1] += character;
  }
  const text = texts.reduce((longest, each) => (each.length > longest.length ? each : longest));
  return { text, isEnough: texts.length === 1 };
}
