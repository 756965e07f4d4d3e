import { didYouMean } from '../events/suggest.js';
import { CapError } from './errors.js';

/** `{name}`, or `{name.field}`. The field may have dots of its own. */
export interface Placeholder {
  readonly name: string;
  readonly field: string | undefined;
  /** As it is written, without its braces. */
  readonly text: string;
}

const BRACED = /\{([A-Za-z_][\w/-]*(?:\.[^{}]+)?)\}/;

/**
 * A text with placeholders: a word of a command, the name of a result, a URL or a header. It is cut
 * once, so that what fills it is never expanded again.
 */
export class Template {
  readonly parts: readonly (string | Placeholder)[];
  readonly placeholders: readonly Placeholder[];

  /** Braces around a name that `isKnown` refuses are plain text. */
  constructor(
    readonly text: string,
    isKnown: (placeholder: Placeholder) => boolean = () => true,
  ) {
    const parts = text.split(BRACED).map((part, at) => {
      if (at % 2 === 0) return part;
      const [name = '', ...path] = part.split('.');
      const placeholder = { name, field: path.length > 0 ? path.join('.') : undefined, text: part };
      return isKnown(placeholder) ? placeholder : `{${part}}`;
    });
    this.parts = parts.filter((part) => part !== '');
    this.placeholders = parts.filter((part) => typeof part !== 'string');
  }

  uses(...names: string[]): boolean {
    return this.placeholders.some(({ name }) => names.includes(name));
  }

  /** `textOf` is also given what has been filled in so far. */
  fill(textOf: (placeholder: Placeholder, before: string) => string): string {
    return this.parts.reduce<string>(
      (text, part) => text + (typeof part === 'string' ? part : textOf(part, text)),
      '',
    );
  }
}

/** `known` has the names that the template could have had. */
export function unknownPlaceholder(
  { text }: Placeholder,
  where: string,
  known: readonly string[],
): CapError {
  const all = `it can have ${known.map((name) => `{${name}}`).join(', ')}`;
  return new CapError(`${where} has {${text}}, which stands for nothing`, {
    class: 'user',
    code: 'UNKNOWN_PLACEHOLDER',
    hint: didYouMean(text, known, all),
  });
}
