import * as v from 'valibot';
import { count, dims, optionalText } from './shape.js';

const flag = v.optional(v.boolean(), false);

/** Loose, so that other keys reach RULE8. */
const source = v.looseObject({
  stdin: v.optional(v.string()),
  position: v.optional(count),
  cli_flag: v.optional(v.string()),
});

const argument = v.strictObject({
  media_urn: v.string(),
  name: v.string(),
  required: v.boolean(),
  sources: v.array(source),
  accepts: optionalText,
  is_sequence: flag,
  streaming: flag,
  default_value: v.optional(v.unknown()),
  arg_description: optionalText,
  metadata: v.optional(v.unknown()),
});

const output = v.strictObject({
  media_urn: v.string(),
  name: v.string(),
  output_description: v.optional(v.string(), ''),
  optional: flag,
  carries: v.nullish(v.literal('input')),
  is_sequence: flag,
  streaming: flag,
  metadata: v.optional(v.unknown()),
});

/** Upstream's Python runtime passes on a number as it was given. */
const metadataValue = v.pipe(v.union([v.string(), v.number(), v.boolean()]), v.transform(String));

export const capShape = v.object({
  urn: v.string(),
  title: v.string(),
  // Upstream's Python runtime writes the alias of its stock caps as a bare string.
  aliases: v.pipe(
    v.unknown(),
    v.transform((aliases) => (typeof aliases === 'string' ? [aliases] : aliases)),
    v.array(v.string()),
  ),
  args: v.nullish(v.array(argument), []),
  outputs: v.nullish(v.array(output), []),
  cap_description: optionalText,
  documentation: optionalText,
  metadata: v.nullish(v.record(v.string(), metadataValue), {}),
  abstract: v.nullish(v.boolean()),
  version: v.nullish(count),
  dims,
});

type CapJson = v.InferOutput<typeof capShape>;
export type ArgJson = CapJson['args'][number];
export type OutputJson = CapJson['outputs'][number];
