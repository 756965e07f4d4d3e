/* Numbers as a country writes them, such as 1.234,5 or 1'234.5. */

export type DecimalMark = ',' | '.';

const FORMS: Record<DecimalMark, RegExp> = {
  ',': /^([+−-]?)(\d*|[1-9]\d{0,2}([.'’\p{Zs}])\d{3}(?:\3\d{3})*)(?:,(\d+(?:e[+-]?\d+)?))?$/iu,
  // The last form is India's: 12,34,567.
  '.': /^([+−-]?)(\d*|[1-9]\d{0,2}([,'’\p{Zs}])\d{3}(?:\3\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$/u,
};
/** An IP address or a phone number may have groups of three digits too. */
const IDENTIFIER =
  /^((1\d\d|2[0-4]\d|25[0-5]|[1-9]\d?)(\.(1\d\d|2[0-4]\d|25[0-5])){3}|(\+\d{1,3}|\d{3})( \d{3}){2,})$/;
const MAX_CHARACTERS = 1000;

export const DECIMAL_HINT =
  '`csv-rows` reads 1.234,5 with decimal="," and 1,234.5 with decimal="."; write any other number as 1234.5';

/** The number in the form 1234.5, if the text is one with a decimal comma, grouped digits or −. */
export function plainNumber(text: string, mark: DecimalMark): string | undefined {
  const written = text.trim();
  const [, sign = '', whole, , fraction] =
    (written.length <= MAX_CHARACTERS && FORMS[mark].exec(written)) || [];
  if (whole === undefined || IDENTIFIER.test(written)) return undefined;
  const plain =
    sign.replace('−', '-') +
    whole.replace(/\D/g, '') +
    (fraction === undefined ? '' : `.${fraction}`);
  return plain === written ? undefined : plain;
}

/** Whether a text that is no plain number has the look of a local one. */
export function isLocalNumber(text: string): boolean {
  if (!/^\s*[+−-]?\d[\d.,'’\s]*$/.test(text)) return false;
  return text.includes(',') || plainNumber(text, '.') !== undefined;
}
