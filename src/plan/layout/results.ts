import { MediaUrn } from '../../caps/media-urn.js';
import { suitsLines } from '../../caps/shorthand.js';
import { usage } from '../../events/failure.js';
import { type Machine, nodesMadeBy, type Step } from '../machine.js';
import type {
  NameParts,
  OutputNaming,
  PlannedOutput,
  PlanOptions,
  Read,
  ResultUnit,
} from '../plan.js';
import { isBuiltIn } from './chains.js';
import { Lineage } from './lineage.js';
import { mainNode, ScopeDraft, ScopeTree } from './scope-tree.js';
import { SourcePlanner } from './sources.js';

export interface ResultContext {
  readonly machine: Machine;
  readonly tree: ScopeTree;
  readonly lineage: Lineage;
  readonly sources: SourcePlanner;
  readonly fileInputs: ReadonlySet<string>;
}

/** Decides in which scope an output is delivered, and so how many files it makes. */
export function resultOf(name: string, context: ResultContext, options: PlanOptions): ResultUnit {
  const { machine, tree, lineage } = context;
  const [outermost] = tree.home(name).pathFrom(tree.root);
  const parts = options.nameOf?.(name);
  const files = options.resultsPerFile && outermost ? lineage.filesOf(outermost) : undefined;
  const named = parts && namedResult(name, parts, context, options.appends === true);
  const scope = named?.scope ?? (files ? outermost! : tree.root);
  const nameReads = named?.reads ?? [];
  const original = lineage.original(name);
  const [map] = tree.home(original).pathFrom(tree.root);
  const inParts =
    map !== undefined &&
    scope === tree.root &&
    nameReads.length === 0 &&
    options.inParts?.has(lineage.filesOf(map) ?? '') === true;
  const read = inParts ? tree.read(original, map) : tree.read(name, scope);
  const output: PlannedOutput = {
    name,
    type: machine.nodes.get(name)?.type ?? MediaUrn.TOP,
    isSequence: tree.isSequence(name, scope.depth),
    perFile: scope !== tree.root,
    ...(inParts && { inParts }),
    keepsFormat: makerOf(name, machine)?.cap.metadata.out_format === 'same',
    hasHeader: hasHeader(name, machine),
    asPrinted: options.asPrinted === true,
    naming: named?.naming,
    input: files ?? lineage.inputOf(name),
  };
  const needs = [
    read,
    ...nameReads.filter(({ as, depth }) => as === 'value' && depth === scope.depth),
  ];
  const result: ResultUnit = { kind: 'result', output, read, nameReads, needs };
  if (inParts || output.perFile) (inParts ? map : scope).results.push(result);
  return result;
}

/**
 * A result that a template names. It is delivered in the outermost scope in which every part of its
 * name is fixed, apart from those that vary with its own items.
 */
function namedResult(
  name: string,
  parts: NameParts,
  context: ResultContext,
  appends: boolean,
): { scope: ScopeDraft; reads: Read[]; naming: OutputNaming } {
  const { tree, sources } = context;
  const path = [tree.root, ...tree.home(name).pathFrom(tree.root)];
  const fileNode = parts.hasFile ? namedItemsAbove(name, context.machine) : undefined;
  const nodes = [...new Set([...parts.nodes, ...(fileNode ? [fileNode] : [])])];
  const others = nodes
    .filter((node) => node !== name)
    .map((node) => accessTo(node, name, path, context));
  const type = context.machine.nodes.get(name)?.type ?? MediaUrn.TOP;
  const mayShare = suitsLines(type) && !parts.hasIndex && !parts.hasFile;
  const shared = parts.hasSource && nodes.length === 0 ? sources.sharedSourceOf(name) : undefined;
  if (shared && mayShare) {
    // One delivery has the lines of all the files, in order, and its writer parts them.
    return {
      scope: path[Math.min(shared.depth, sources.depthOfSource(name)) - 1]!,
      reads: [],
      naming: { perItem: false, splitsBy: 'source', fileNode, sourceInput: shared.input },
    };
  }
  const depths = [
    parts.hasSource ? sources.depthOfSource(name) : 0,
    nodes.includes(name) ? path.length : 0,
    ...others.map(({ from }) => from.depth),
  ];
  const depth = Math.max(...depths);
  const scope = path[depth] ?? path.at(-1)!;
  const reads = others.map(({ node, as, from }): Read =>
    as === 'value'
      ? tree.read(node, from, scope)
      : { node, slot: node, as, depth: from.depth, live: false },
  );
  const perItem = tree.isSequence(name, scope.depth) && (parts.hasIndex || depth === path.length);
  if (perItem && mayShare && appends) {
    const naming = { perItem: false, splitsBy: 'value', fileNode, sourceInput: undefined } as const;
    return { scope, reads, naming };
  }
  const isKnown = parts.hasSource && nodes.length === 0 && !parts.hasIndex && !perItem;
  return {
    scope,
    reads,
    naming: { perItem, fileNode, sourceInput: isKnown ? sourceInputOf(name, context) : undefined },
  };
}

function accessTo(
  node: string,
  output: string,
  path: readonly ScopeDraft[],
  { tree }: ResultContext,
): { node: string; as: Read['as']; from: ScopeDraft } {
  const map = path.findLast(({ placed }) => placed.iterated.includes(node));
  if (map) return { node, as: 'item', from: map };
  const home = tree.home(node);
  if (path.includes(home) && !tree.isSequence(node, home.depth))
    return { node, as: 'value', from: home };
  throw usage(
    `the name of ${output} has {${node}}, which has no one value for each of its results`,
    `name a node of the map that makes ${output}, or the sequence that this map goes through`,
  );
}

/** The nearest node on the way from the inputs whose items are the files of a command's `{outdir}`. */
function namedItemsAbove(output: string, { steps }: Machine): string {
  let node: string | undefined = output;
  for (const step of steps.toReversed()) {
    if (node === undefined || !nodesMadeBy(step).includes(node)) continue;
    if (step.cap.metadata.names_items === 'true') return node;
    node = mainNode(step);
  }
  throw usage(`the name of ${output} has {file}, but it comes from no command with {outdir}`);
}

/** The input whose files are, one for one, the sources of a node's values. */
function sourceInputOf(node: string, context: ResultContext): string | undefined {
  const { sources, tree, lineage, fileInputs } = context;
  const depth = sources.depthOfSource(node);
  const origin = sources.origins.get(node)!.find((each) => each.depth === depth);
  if (origin === undefined || depth > 1) return undefined;
  if (origin.kind === 'file')
    return depth === 0 && context.machine.inputs.includes(origin.node) ? origin.node : undefined;
  const iterated = lineage.original(origin.node);
  if (fileInputs.has(iterated)) return iterated;
  const isOneForEach = tree.home(iterated).depth === 1 && !tree.isSequence(iterated, 1);
  return isOneForEach ? sourceInputOf(iterated, context) : undefined;
}

function makerOf(node: string, { steps }: Machine): Step | undefined {
  return steps.find((step) => nodesMadeBy(step).includes(node));
}

/** Whether all values of a node are tables with a header, which other steps may have passed on. */
function hasHeader(output: string, machine: Machine): boolean {
  const nodes = new Set([output]);
  for (const node of nodes) {
    const step = makerOf(node, machine);
    const target = step?.targets.find((each) => each.node === node);
    if (!step || target?.output !== step.cap.mainOutput) return false;
    const { mainArg, metadata } = step.cap;
    if (metadata.header === 'true') continue;
    if (!isBuiltIn(step) && metadata.items !== 'picked') return false;
    for (const member of step.bindings.find(({ arg }) => arg === mainArg)?.members ?? []) {
      if (member.kind !== 'node') return false;
      nodes.add(member.node);
    }
  }
  return true;
}
