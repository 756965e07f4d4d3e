import { checkLimit } from '../notation/limits.js';
import type { NodeMember } from '../notation/syntax.js';
import { COLLECT, isMerge } from './builtins.js';
import type { NodeAccess, Machine, Member, ScopeAssignment, Step } from './machine.js';
import { NestedScope } from './place/scope.js';
import { WaitVertex } from './place/vertex.js';

/** The scope that a node lives in, and whether it is a sequence there. */
interface Home {
  readonly scope: NestedScope;
  readonly isSequence: boolean;
  readonly producer?: WaitVertex;
}

interface MemberRead {
  readonly member: NodeMember;
  readonly home: Home;
  readonly takesSequence: boolean;
}

/**
 * Decides which map each step runs in. `sequences` are the inputs that this run binds to sequences.
 * In every scope, the graph of its own steps and its maps, each map as one vertex, has no cycle.
 */
export function placeSteps(machine: Machine, sequences: ReadonlySet<string>): ScopeAssignment {
  const root = new NestedScope();
  const homes = new Map<string, Home>();
  for (const name of machine.inputs)
    homes.set(name, { scope: root, isSequence: sequences.has(name) });
  const access = new Map<Member, NodeAccess>();

  /** By step index: the step itself, or the map at the root that has it. */
  const atRoot: WaitVertex[] = [];

  const scopes = machine.steps.map((step) => {
    const reads = readsOf(step, homes);
    const awaited = step.after.map(({ index }) => atRoot[index]!);
    const leavesMaps = step.cap === COLLECT || isMerge(step.cap);
    const wanted = leavesMaps ? root : readableScope(reads, deepestAsked(reads, root));
    const isAwaited =
      wanted !== root && awaited.some((each) => each.follows(root.childToward(wanted).vertex));
    const base = isAwaited ? root : wanted;
    const iterated = new Set(reads.filter((read) => opensMap(read, base)).map(nodeOf));
    const needs = reads.flatMap(
      ({ home }) => (base.encloses(home.scope) && vertexOf(home, base)) || [],
    );
    if (base === root) needs.push(...awaited);
    const scope = iterated.size > 0 ? base.mapOver(iterated, needs) : base;
    checkLimit('levels of maps', scope.depth, step.at, 'flatten them with `x -> collect -> y`');

    const producer = new WaitVertex();
    atRoot.push(scope === root ? producer : root.childToward(scope).vertex);
    for (const each of awaited) atRoot.at(-1)!.waitFor(each);
    for (const read of reads) {
      const from = base.commonAncestor(read.home.scope);
      const isItem = opensMap(read, base) || (!read.takesSequence && read.home.isSequence);
      access.set(
        read.member,
        isItem ? { as: 'item', from: from.childToward(scope) } : { as: 'value', from },
      );
      const needed = vertexOf(read.home, from);
      if (needed) (from === scope ? producer : from.childToward(scope).vertex).waitFor(needed);
    }
    for (const { node, output } of step.targets) {
      homes.set(node, { scope, isSequence: output.isSequence, producer });
    }
    return scope;
  });
  return { root, scopes, access };
}

const nodeOf = (read: MemberRead): string => read.member.node;

function readsOf(step: Step, homes: ReadonlyMap<string, Home>): MemberRead[] {
  return step.bindings.flatMap(({ arg, members }) =>
    members
      .filter((member) => member.kind === 'node')
      .map((member) => ({ member, home: homes.get(member.node)!, takesSequence: arg.isSequence })),
  );
}

/** The deepest scope that a member needs, if the others enclose it; else their common ancestor. */
function deepestAsked(reads: readonly MemberRead[], root: NestedScope): NestedScope {
  const asked = reads.map(({ home, takesSequence }) =>
    takesSequence && !home.isSequence ? (home.scope.parent ?? root) : home.scope,
  );
  const deepest = asked.reduce((a, b) => (b.depth > a.depth ? b : a), root);
  if (asked.every((scope) => scope.encloses(deepest))) return deepest;
  return asked.reduce((a, b) => a.commonAncestor(b));
}

/** Moves outward from `scope` until every member can be read from there. */
function readableScope(reads: readonly MemberRead[], scope: NestedScope): NestedScope {
  for (const read of reads) {
    const from = scope.commonAncestor(read.home.scope);
    if (from === scope) continue;
    const map = from.childToward(scope);
    const needsOwnMap = !read.takesSequence && read.home.isSequence && !map.iterates(nodeOf(read));
    if (needsOwnMap || vertexOf(read.home, from)?.follows(map.vertex))
      return readableScope(reads, from);
  }
  return scope;
}

/** Whether a step that starts from `base` must iterate this member. */
function opensMap({ home, takesSequence }: MemberRead, base: NestedScope): boolean {
  return !takesSequence && base.encloses(home.scope) && (home.isSequence || home.scope !== base);
}

/** The vertex that gives a node to the scope `from`: its step, or the map that collects it. */
function vertexOf(home: Home, from: NestedScope): WaitVertex | undefined {
  return home.scope === from ? home.producer : from.childToward(home.scope).vertex;
}
