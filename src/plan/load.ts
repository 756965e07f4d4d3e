import type { CapUrn } from '../caps/cap-urn.js';
import type { Failure, SourceText } from '../events/failure.js';
import { checkLimit } from '../notation/limits.js';
import { parseMachine } from '../notation/parse.js';
import { checking, type Problems } from '../notation/problems.js';
import { code, refusal, refuse } from '../notation/refuse.js';
import type { Header, MachineHeader, WiringStatement } from '../notation/syntax.js';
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
  readonly wirings: readonly WiringStatement[];
  /** An include that could not be read is left out. */
  readonly includes: ReadonlyMap<MachineHeader, LoadedMachine>;
  /** How many levels of includes are nested in this machine. */
  readonly depth: number;
  /** The nodes that its broken statements may make or read. */
  readonly brokenNames: ReadonlySet<string>;
  /** The step names whose meaning is unknown because of an error. */
  readonly brokenAliases: ReadonlySet<string>;
}

/**
 * `rootId` is the loader's id for `source`, so that a cycle through it is reported there. If
 * `given` is passed, errors are added to it, and are thrown only if no wiring is left to check.
 */
export function loadMachine(
  source: SourceText,
  loader?: MachineLoader,
  rootId?: string,
  given?: Problems,
): LoadedMachine {
  return checking(given, (problems) => {
    const done = new Map<string, LoadedMachine | undefined>();

    function load(text: SourceText, trail: readonly (string | undefined)[]): LoadedMachine {
      const own = readStatements(text, problems);
      const includes = new Map<MachineHeader, LoadedMachine>();
      let depth = 0;
      for (const header of own.headers.values()) {
        if (header.kind === 'cap') continue;
        const included = problems.attempt(() => include(header, trail));
        if (included) includes.set(header, included);
        if (!included || isBroken(included)) own.brokenAliases.add(header.alias.text);
        depth = Math.max(depth, (included?.depth ?? 0) + 1);
      }
      return { source: text, ...own, includes, depth };
    }

    function include(
      header: MachineHeader,
      trail: readonly (string | undefined)[],
    ): LoadedMachine | undefined {
      const { id, source: text } = find(header, loader);
      const at = header.referenceAt;
      if (trail.includes(id)) {
        const hint = 'move the steps that both need to a machine of their own';
        refuse('CyclicMachineReference', at, `${code(text.name)} includes itself`, hint);
      }
      const hint = 'write some of the included steps in place';
      checkLimit('levels of includes', trail.length + (done.get(id)?.depth ?? 0), at, hint);
      if (done.has(id)) return done.get(id);
      checkLimit('included machines', done.size + trail.length, at, hint);
      const loaded = problems.within(includedBy(header), () => load(text, [...trail, id]));
      done.set(id, loaded);
      return loaded;
    }

    const root = load(source, [rootId]);
    if (root.wirings.length === 0) problems.throwIfAny();
    return root;
  });
}

function isBroken({ wirings, brokenAliases }: LoadedMachine): boolean {
  return wirings.length === 0 || brokenAliases.size > 0;
}

function readStatements(
  source: SourceText,
  problems: Problems,
): Pick<LoadedMachine, 'headers' | 'wirings' | 'brokenNames'> & { brokenAliases: Set<string> } {
  const headers = new Map<string, Header>();
  const wirings: WiringStatement[] = [];
  const [brokenNames, brokenAliases] = [new Set<string>(), new Set<string>()];
  let lacksTarget = false;
  for (const statement of parseMachine(source, problems).statements) {
    if (statement.kind === 'wiring') wirings.push(statement);
    else if (statement.kind === 'broken') {
      const text = source.text.slice(statement.at.start, statement.at.end);
      const names = namesIn(text);
      lacksTarget ||= text.includes('>') && !/\w/.test(text.split('>', 3)[2] ?? '');
      for (const name of names) brokenNames.add(name);
      // The statement may have been meant as a header.
      brokenAliases.add(names[0] ?? '');
    } else if (headers.has(statement.alias.text)) {
      const { text, at } = statement.alias;
      const message = `two headers are named ${code(text)}`;
      problems.add(refusal('DuplicateAlias', at, message, 'rename one of them'));
      brokenAliases.add(text);
    } else headers.set(statement.alias.text, statement);
  }
  // The missing target may be any node that no wiring makes.
  if (lacksTarget) for (const name of unmadeNodes(wirings)) brokenNames.add(name);
  if (wirings.length === 0 && brokenAliases.size === 0) {
    const { at } = [...headers.values()][0]!.alias;
    problems.add(refusal('NoEdges', at, 'the machine has headers, but no wiring', WIRING_HINT));
  }
  return { headers, wirings, brokenNames, brokenAliases };
}

/** In `a->f` the dash belongs to the arrow, so a name is given with and without its last dashes. */
function namesIn(text: string): string[] {
  const words = text.match(/[A-Za-z_][\w-]{0,255}/g) ?? [];
  return words.flatMap((word) => [/^.*\w|./.exec(word)![0], word]);
}

function unmadeNodes(wirings: readonly WiringStatement[]): string[] {
  const made = new Set(wirings.flatMap(({ targets }) => targets.map(({ node }) => node.text)));
  return wirings.flatMap(({ sources }) =>
    sources.flatMap(({ member }) =>
      member.kind === 'node' && !made.has(member.node) ? member.node : [],
    ),
  );
}

function find(header: MachineHeader, loader: MachineLoader | undefined): ReturnType<MachineLoader> {
  const { reference, referenceAt: at } = header;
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

/** An error in an included machine keeps its place in that file, and says who included it. */
export function includedBy(header: MachineHeader): (error: Failure) => Failure {
  return (error) => {
    const origin = `included by ${header.at.source.name} as ${code(header.alias.text)}`;
    const kept = error.kind === 'CyclicMachineReference' || error.kind === 'LimitExceeded';
    const kind = kept ? error.kind : 'InvalidIncludedMachine';
    return error.with({ kind, context: [...error.context, origin], cause: error });
  };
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
  for (const { headers, wirings, brokenAliases } of everyMachine(loaded)) {
    for (const { step } of wirings) {
      if (brokenAliases.has(step.text)) continue;
      const header = headers.get(step.text);
      if (header?.kind === 'cap') urns.set(header.urn.toString(), header.urn);
      else if (header === undefined && !BUILT_INS.has(step.text)) aliases.add(step.text);
    }
  }
  for (const { urn } of BUILT_INS.values()) urns.delete(urn.toString());
  return { aliases: [...aliases], urns: [...urns.values()] };
}
