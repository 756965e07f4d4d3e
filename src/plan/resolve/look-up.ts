import type { CapUrn } from '../../caps/cap-urn.js';
import type { Cap, CapArg, CapOutput } from '../../caps/cap.js';
import { MediaUrn } from '../../caps/media-urn.js';
import type { MediaDefinition } from '../../caps/media.js';
import { didYouMean } from '../../events/suggest.js';
import { code, refuse } from '../../notation/refuse.js';
import type { Name } from '../../notation/syntax.js';
import { BUILT_INS } from '../builtins.js';
import type { LoadedMachine } from '../load.js';
import type { Machine } from '../machine.js';

export interface Definitions {
  byAlias(name: string): Cap | MediaUrn | undefined;
  /** Asked before `byAlias`: what the name means in this machine, which may bring caps of its own. */
  inMachine?(machine: LoadedMachine, name: string): Cap | undefined;
  byUrn(urn: CapUrn): Cap | undefined;
  media(urn: MediaUrn): MediaDefinition | undefined;
  /** The type of a file with this extension. `known` is what it would be with no definitions. */
  fileType?(extension: string, known: MediaUrn | undefined): MediaUrn | undefined;
  /** For suggestions only. */
  aliases(): Iterable<string>;
  /** Some sources of caps were not loaded, so a name that is not found may still be right. */
  readonly isPartial?: boolean;
}

/** An included machine, seen from outside as a cap with no main input and no main output. */
export interface Include extends Pick<Cap, 'args' | 'outputs'> {
  readonly machine: Machine;
  readonly urn?: undefined;
  readonly mainArg?: undefined;
  readonly mainOutput?: undefined;
}

/** What a wiring's step name stands for. */
export type Callee = Cap | Include;

/** The cap to suggest for a name from the shell or from SQL. */
const COUNTERPARTS = new Map(
  Object.entries({
    cat: 'concat',
    curl: 'fetch',
    cut: 'pick',
    filter: 'where',
    head: 'take',
    limit: 'take',
    sed: 'replace',
    select: 'pick',
    sum: 'group',
    uniq: 'tally',
    wc: 'count',
    wget: 'fetch',
    zcat: 'gunzip',
  }),
);

/** Returns `undefined` if the cap may be among those that were not loaded. */
export function lookUpCap(
  { text: name, at }: Name,
  machine: LoadedMachine,
  definitions: Definitions,
): Cap | undefined {
  const { headers } = machine;
  const header = headers.get(name);
  if (header?.kind === 'cap') {
    const builtIn = [...BUILT_INS.values()].find(({ urn }) => urn.equivalentTo(header.urn));
    const cap = builtIn ?? definitions.byUrn(header.urn);
    if (cap || definitions.isPartial) return cap;
    const hint = 'compare it with `capdag info NAME`, or add the cartridge that serves it';
    refuse('UnknownCap', header.urnAt, `nothing defines ${code(header.urn)}`, hint);
  }
  const found =
    BUILT_INS.get(name) ?? definitions.inMachine?.(machine, name) ?? definitions.byAlias(name);
  const listing = '`capdag caps` lists the caps';
  if (found instanceof MediaUrn) {
    refuse('AliasNotACap', at, `${code(name)} is the type ${code(found)}, not a cap`, listing);
  }
  if (found || definitions.isPartial) return found;
  const known = [...headers.keys(), ...definitions.aliases(), ...BUILT_INS.keys()];
  const counterpart = COUNTERPARTS.get(name);
  const lead =
    counterpart !== undefined && known.includes(counterpart)
      ? `the nearest to it is ${code(counterpart)}`
      : didYouMean(name, known, listing);
  const hint = `${lead} (your own is a command in capdag.toml, or an export of a --module)`;
  return refuse('UndefinedAlias', at, `there is no cap ${code(name)}`, hint);
}

export function asInclude(machine: Machine): Include {
  const typeOf = (name: string): MediaUrn => machine.nodes.get(name)!.type;
  return {
    machine,
    args: machine.inputs.map((name) => plainArg(name, typeOf(name))),
    outputs: machine.outputs.map((name) => plainOutput(name, typeOf(name))),
  };
}

const ONE_VALUE = { isSequence: false, streaming: false, description: '' };

export function plainArg(name: string, urn: MediaUrn): CapArg {
  const types = { urn, label: urn, accepts: urn };
  return { ...ONE_VALUE, ...types, name, required: true, suggested: false, defaultText: undefined };
}

export function plainOutput(name: string, urn: MediaUrn): CapOutput {
  return { ...ONE_VALUE, name, urn, optional: false, carriesInput: false };
}
