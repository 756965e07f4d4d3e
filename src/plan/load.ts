import type { CapUrn } from '../caps/cap-urn.js';
import { Failure, type SourceText } from '../events/failure.js';
import { checkLimit } from '../notation/limits.js';
import { parseMachine } from '../notation/parse.js';
import { code, refuse } from '../notation/refuse.js';
import type { Header, MachineHeader, Wiring } from '../notation/syntax.js';
import { WIRING_HINT } from '../notation/wiring.js';
import { BUILT_INS } from './builtins.js';

/** Finds an included machine, or throws. Equal ids are one machine, which is read once. */
export type MachineLoader = (
  reference: string,
  from: SourceText,
) => { readonly id: string; readonly source: SourceText };

/** A machine's syntax, with that of all that it includes. */
export interface LoadedMachine {
  readonly source: SourceText;
  readonly headers: ReadonlyMap<string, Header>;
  readonly wirings: readonly Wiring[];
  readonly includes: ReadonlyMap<MachineHeader, LoadedMachine>;
  /** How many levels of includes lie below it. */
  readonly depth: number;
}

/** `rootId` is the loader's id for `source`, so that a cycle through it is reported there. */
export function loadMachine(
  source: SourceText,
  loader?: MachineLoader,
  rootId?: string,
): LoadedMachine {
  const done = new Map<string, LoadedMachine>();

  function load(text: SourceText, trail: readonly (string | undefined)[]): LoadedMachine {
    const { headers, wirings } = readStatements(text);
    const includes = new Map<MachineHeader, LoadedMachine>();
    let depth = 0;
    for (const header of headers.values()) {
      if (header.kind === 'cap') continue;
      const included = include(header, trail);
      includes.set(header, included);
      depth = Math.max(depth, included.depth + 1);
    }
    return { source: text, headers, wirings, includes, depth };
  }

  function include(header: MachineHeader, trail: readonly (string | undefined)[]): LoadedMachine {
    const { id, source: text } = find(header, loader);
    if (trail.includes(id)) {
      const hint = 'move the steps that both need to a machine of their own';
      refuse('CyclicMachineReference', header.at, `${code(text.name)} includes itself`, hint);
    }
    const known = done.get(id);
    const hint = 'write some of the included steps in place';
    checkLimit('levels of includes', trail.length + (known?.depth ?? 0), header.at, hint);
    if (known) return known;
    checkLimit('included machines', done.size + trail.length, header.at, hint);
    const loaded = asIncluded(header, () => load(text, [...trail, id]));
    done.set(id, loaded);
    return loaded;
  }

  return load(source, [rootId]);
}

function readStatements(source: SourceText): Pick<LoadedMachine, 'headers' | 'wirings'> {
  const { statements } = parseMachine(source);
  const headers = new Map<string, Header>();
  for (const statement of statements) {
    if (statement.kind === 'wiring') continue;
    const { text, at } = statement.alias;
    if (headers.has(text)) {
      refuse('DuplicateAlias', at, `two headers are named ${code(text)}`, 'rename one of them');
    }
    headers.set(text, statement);
  }
  const wirings = statements.filter((statement) => statement.kind === 'wiring');
  if (wirings.length === 0) {
    const { at } = [...headers.values()][0]!.alias;
    refuse('NoEdges', at, 'the machine has headers, but no wiring', WIRING_HINT);
  }
  return { headers, wirings };
}

function find(header: MachineHeader, loader: MachineLoader | undefined): ReturnType<MachineLoader> {
  const { reference, at } = header;
  if (loader === undefined) {
    const message = 'machines cannot be included here';
    refuse('MachineReferenceWithoutSource', at, message, 'write its steps in place');
  }
  try {
    return loader(reference, at.source);
  } catch (error) {
    const message = `cannot include ${code(reference)}: ${(error as Error).message}`;
    const hint = 'the path is relative to the machine that includes it';
    return refuse('UnknownMachineReference', at, message, hint);
  }
}

/** Works on an included machine. A refusal keeps its place in that file, and says who included it. */
export function asIncluded<T>(header: MachineHeader, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const origin = `included by ${header.at.source.name} as ${code(header.alias.text)}`;
    const kept = error.kind === 'CyclicMachineReference' || error.kind === 'LimitExceeded';
    const kind = kept ? error.kind : 'InvalidIncludedMachine';
    throw error.with({ kind, context: [...error.context, origin], cause: error });
  }
}

/** The machine and all that it includes, once each, and each after those that it includes. */
export function everyMachine(root: LoadedMachine): Set<LoadedMachine> {
  const found = new Set<LoadedMachine>();
  const visit = (machine: LoadedMachine): void => {
    if (found.has(machine)) return;
    machine.includes.forEach(visit);
    found.add(machine);
  };
  visit(root);
  return found;
}

/** The definitions that resolving will ask for, so that they can be fetched beforehand. */
export function wantedCaps(loaded: LoadedMachine): { aliases: string[]; urns: CapUrn[] } {
  const aliases = new Set<string>();
  const urns = new Map<string, CapUrn>();
  for (const { headers, wirings } of everyMachine(loaded)) {
    for (const { step } of wirings) {
      const header = headers.get(step.text);
      if (header?.kind === 'cap') urns.set(header.urn.toString(), header.urn);
      else if (header === undefined && !BUILT_INS.has(step.text)) aliases.add(step.text);
    }
  }
  for (const { urn } of BUILT_INS.values()) urns.delete(urn.toString());
  return { aliases: [...aliases], urns: [...urns.values()] };
}
