import { Validator } from '@cfworker/json-schema';
import * as v from 'valibot';
import { DefinitionError } from './errors.js';
import { MediaUrn } from './media-urn.js';
import { count, dims, optionalText, readShape, titled, within } from './shape.js';

const rulesShape = v.object({
  min: v.nullish(v.number()),
  max: v.nullish(v.number()),
  min_length: v.nullish(count),
  max_length: v.nullish(count),
  pattern: optionalText,
  allowed_values: v.nullish(v.array(v.string())),
});

const mediaShape = v.object({
  urn: v.string(),
  media_type: v.string(),
  title: v.string(),
  description: optionalText,
  schema: v.nullish(v.union([v.boolean(), v.looseObject({})])),
  extensions: v.nullish(v.array(v.string()), []),
  validation: v.nullish(rulesShape, {}),
  dims,
});

type Rules = v.InferOutput<typeof rulesShape>;

/** What is known of a type beyond its URN. */
export interface MediaDefinition {
  readonly urn: MediaUrn;
  /** Without the dot. */
  readonly extensions: readonly string[];
  readonly schema: boolean | object | undefined;
  readonly validation: Rules;
  /** The JSON that the definition was parsed from. */
  readonly definition: unknown;
}

export function parseMediaDefinition(definition: unknown): MediaDefinition {
  return within(titled('media definition', definition, 'urn'), () => {
    const json = readShape(mediaShape, definition);
    try {
      new RegExp(json.validation.pattern ?? '', 'u');
    } catch (error) {
      throw new DefinitionError(`\`validation.pattern\`: ${(error as Error).message}`);
    }
    return {
      urn: within('`urn`', () => MediaUrn.parse(json.urn)),
      extensions: json.extensions,
      schema: json.schema ?? undefined,
      validation: json.validation,
      definition,
    };
  });
}

/** Why a JSON value is not of this type, or undefined if it is. */
export function checkValue(media: MediaDefinition, value: unknown): string | undefined {
  return checkSchema(media.schema, value) ?? checkRules(media.validation, value);
}

/** As `checkValue`, for the text that a cap receives, in which "5" and 5 look alike. */
export function checkText(media: MediaDefinition, text: string): string | undefined {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch {
    return checkValue(media, text);
  }
  const { pattern, allowed_values, min_length, max_length } = media.validation;
  const hasLength = (min_length ?? max_length ?? undefined) !== undefined && !Array.isArray(parsed);
  const isText = typeof parsed === 'string' || hasLength || Boolean(pattern ?? allowed_values);
  const readings = isText ? [text, parsed] : [parsed, text];
  const fitting = readings.findIndex((value) => checkSchema(media.schema, value) === undefined);
  return checkValue(media, readings[Math.max(fitting, 0)]);
}

function checkSchema(schema: MediaDefinition['schema'], value: unknown): string | undefined {
  if (schema === undefined) return undefined;
  try {
    // The validator mutates its schema, hence the clone. Its last error is the innermost.
    const error = new Validator(structuredClone(schema), '7').validate(value).errors.at(-1);
    if (error === undefined) return undefined;
    const place = error.instanceLocation.slice(1);
    return `its schema refuses ${place === '' ? 'it' : `\`${place}\``}: ${error.error}`;
  } catch (error) {
    return `its schema cannot be applied: ${(error as Error).message.split('\n')[0]}`;
  }
}

function checkRules(rules: Rules, value: unknown): string | undefined {
  const { min, max, min_length: shortest, max_length: longest, pattern } = rules;
  if (typeof value === 'number') return checkRange(value, min, max, 'it');
  if (Array.isArray(value)) return checkRange(value.length, shortest, longest, 'its length');
  if (typeof value !== 'string') return undefined;
  if (rules.allowed_values?.includes(value) === false) {
    return `it must be one of ${rules.allowed_values.map((each) => `"${each}"`).join(', ')}`;
  }
  if (pattern && !new RegExp(pattern, 'u').test(value)) return `it must match /${pattern}/`;
  return checkRange(Buffer.byteLength(value), shortest, longest, 'its length in UTF-8 bytes');
}

type Limit = Rules['min'];

function checkRange(size: number, min: Limit, max: Limit, subject: string): string | undefined {
  if (size < (min ?? -Infinity)) return `${subject} must be at least ${min}`;
  return size > (max ?? Infinity) ? `${subject} must be at most ${max}` : undefined;
}
