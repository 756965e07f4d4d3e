import { failRule, checkArguments, checkNames, checkOutputs, sourcesOf } from './cap-rules.js';
import { capShape, type ArgJson, type OutputJson } from './cap-shape.js';
import { CapUrn } from './cap-urn.js';
import type { Cap, CapArg, CapOutput } from './cap.js';
import { MediaUrn } from './media-urn.js';
import { readShape, titled, within } from './shape.js';

/** Reads a cap definition. Throws a `DefinitionError` for the first rule that it breaks. */
export function parseCap(definition: unknown): Cap {
  return within(titled('cap', definition, 'urn'), () => {
    const json = readShape(capShape, definition);
    const urn = within('`urn`', () => CapUrn.parse(json.urn));
    if (json.aliases.length === 0) failRule(13, '`aliases` is empty');
    checkArguments(urn, json.args);
    const args = json.args.map(readArgument);
    checkNames(19, 'output', json.outputs);
    const outputs = json.outputs.map(readOutput);
    return {
      urn,
      title: json.title,
      aliases: json.aliases,
      description: json.cap_description ?? undefined,
      args,
      outputs,
      mainArg: args[json.args.findIndex((arg) => sourcesOf(arg, 'stdin').length > 0)],
      mainOutput: checkOutputs(urn, outputs),
      metadata: json.metadata,
      definition,
    };
  });
}

function readArgument(json: ArgJson): CapArg {
  const type = (field: string, text: string): MediaUrn =>
    within(`\`${field}\` of argument \`${json.name}\``, () => MediaUrn.parse(text));
  const urn = type('media_urn', json.media_urn);
  const [stdin] = sourcesOf(json, 'stdin');
  const label = stdin === undefined ? urn : type('stdin', stdin);
  return {
    name: json.name,
    urn,
    label,
    accepts: typeof json.accepts === 'string' ? type('accepts', json.accepts) : label,
    required: json.required,
    suggested: (json.metadata as { suggested?: unknown } | null | undefined)?.suggested === true,
    isSequence: json.is_sequence,
    streaming: json.streaming,
    defaultText: asText(json.default_value),
    description: json.arg_description ?? undefined,
  };
}

function asText(value: unknown): string | undefined {
  if (value === undefined || typeof value === 'string') return value;
  return value === null ? '' : JSON.stringify(value);
}

function readOutput(json: OutputJson): CapOutput {
  const field = `RULE20: \`media_urn\` of output \`${json.name}\``;
  return {
    name: json.name,
    urn: within(field, () => MediaUrn.parse(json.media_urn)),
    optional: json.optional,
    carriesInput: json.carries === 'input',
    isSequence: json.is_sequence,
    streaming: json.streaming,
    description: json.output_description,
  };
}
