import { MediaUrn } from '../caps/media-urn.js';
import { parseType } from '../caps/shorthand.js';
import { didYouMean } from '../events/suggest.js';
import type { Item } from '../values/item.js';
import { invalidArgument } from './errors.js';
import { DECODERS, formOf, textOf } from './forms.js';
import type { ArgSpec } from './spec.js';

export interface DeclaredArg {
  readonly name: string;
  readonly urn: MediaUrn;
  readonly accepts: MediaUrn;
  readonly required: boolean;
  readonly suggested: boolean;
  readonly sequence: boolean;
  readonly spooled: boolean;
  readonly fallback: unknown;
  readonly description: string | undefined;
  decode(item: Item): unknown;
}

const ARG_KEYS = 'type as default required suggested sequence spooled description';

/** An argument is known on the wire by its URN, so that holds its name. */
export function argumentUrn(name: string): MediaUrn {
  return MediaUrn.parse(`media:arg=${JSON.stringify(name)}`);
}

export function declareArg(name: string, written: unknown): DeclaredArg {
  const isSpec = typeof written === 'object' && written !== null && !Array.isArray(written);
  if (isSpec) checkKeys(written, ARG_KEYS);
  const spec: ArgSpec = isSpec ? written : { default: written };
  const sample: unknown = spec.sequence ? [spec.default].flat()[0] : spec.default;
  const type = spec.type ?? typeOfDefault(sample);
  const scalar = type === 'number' || type === 'boolean' ? SCALARS[type] : undefined;
  const accepts = parseType(scalar ? 'text' : type);
  const decode = scalar
    ? (item: Item) => scalar(textOf(item).trim())
    : DECODERS[spec.as ?? formOf(accepts)];
  return {
    name,
    urn: argumentUrn(name),
    accepts,
    required: spec.required ?? false,
    suggested: spec.suggested ?? false,
    sequence: spec.sequence ?? false,
    spooled: spec.spooled ?? false,
    fallback: spec.default ?? undefined,
    description: spec.description,
    decode(item) {
      try {
        return decode(item);
      } catch (thrown) {
        const problem = (thrown as Error).message.replace(/^the input /, '');
        throw invalidArgument(`the argument \`${name}\` ${problem}`);
      }
    },
  };
}

function typeOfDefault(value: unknown): string {
  if (typeof value === 'number' || typeof value === 'boolean') return typeof value;
  return typeof value === 'object' && value !== null ? 'json' : 'text';
}

const SCALARS: Record<string, (text: string) => unknown> = {
  number(text: string): number {
    if (text !== '' && Number.isFinite(Number(text))) return Number(text);
    throw new Error(`must be a number, not ${JSON.stringify(text.slice(0, 60))}`);
  },
  boolean(text: string): boolean {
    if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
    throw new Error(`must be true or false, not ${JSON.stringify(text.slice(0, 60))}`);
  },
};

/** Modules are plain JavaScript, where a misspelt key would otherwise do nothing in silence. */
export function checkKeys(spec: unknown, keys: string): void {
  const known = keys.split(' ');
  if (typeof spec !== 'object' || spec === null) {
    throw new Error(`expected an object with some of the keys ${known.join(', ')}`);
  }
  const stray = Object.keys(spec).find((key) => !known.includes(key));
  if (stray === undefined) return;
  const hint = didYouMean(stray, known, `the keys are ${known.join(', ')}`);
  throw new Error(`there is no key \`${stray}\`; ${hint}`);
}
