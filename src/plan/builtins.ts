import type { Cap, CapOutput } from '../caps/cap.js';
import { parseCap } from '../caps/definition.js';
import { MediaUrn } from '../caps/media-urn.js';

function builtIn(alias: string, urn: string, title: string, sequence: boolean): Cap {
  const value = { media_urn: 'media:', is_sequence: sequence, streaming: sequence };
  return parseCap({
    urn,
    title,
    aliases: [alias],
    args: [{ ...value, name: 'input', required: true, sources: [{ stdin: 'media:' }] }],
    outputs: [{ ...value, name: 'output', output_description: 'What came in' }],
  });
}

/** `collect` always runs in the root scope, and reads its members as that scope sees them. */
export const COLLECT = builtIn(
  'collect',
  'cap:collect;effect=none',
  'Take values out of every map, as one sequence',
  true,
);

export const IDENTITY = builtIn('identity', 'cap:effect=none', 'Pass a value on as it is', false);

/** The engine does `merge` itself. It is defined as a bundled cap, so that a user's cap can keep the name. */
export function isMerge({ metadata }: Pick<Cap, 'metadata'>): boolean {
  return metadata.gather === 'first_come' && metadata.yields_name === 'true';
}

/** The steps that need no cartridge, by alias. */
export const BUILT_INS: ReadonlyMap<string, Cap> = new Map([
  ['collect', COLLECT],
  ['identity', IDENTITY],
]);

/** An output of every cap that has none of this name. The engine gives it, and not the cartridge. */
export const ERROR_OUTPUT: CapOutput = {
  name: 'error',
  urn: MediaUrn.parse('media:enc=utf8;fmt=json;record'),
  optional: true,
  carriesInput: false,
  isSequence: false,
  streaming: false,
  description: 'A record of the failure, if the call failed',
};
