import { checkLimit } from '../notation/limits.js';
import type { NodeMember } from '../notation/syntax.js';
import { COLLECT } from './builtins.js';
import type { Access, Machine, Member, Placement, Step } from './machine.js';
import { NestedScope } from './place/scope.js';
import { Vertex } from './place/vertex.js';

/** Where a node lives, and what it is there. */
interface Home {
  readonly scope: NestedScope;
  readonly isSequence: boolean;
  readonly producer?: Vertex;
}

interface Read {
  readonly member: NodeMember;
  readonly home: Home;
  readonly takesSequence: boolean;
}

/**
 * Decides which map each step runs in. `sequences` are the inputs that this run binds to sequences.
 * In every scope, the graph of its own steps and its maps, each map as one vertex, has no cycle.
 */
export function placeSteps(machine: Machine, sequences: ReadonlySet<string>): Placement {
  const root = new NestedScope();
  const homes = new Map<string, Home>();
  for (const name of machine.inputs)
    homes.set(name, { scope: root, isSequence: sequences.has(name) });
  const access = new Map<Member, Access>();

  const scopes = machine.steps.map((step) => {
    const reads = readsOf(step, homes);
    const base = step.cap === COLLECT ? root : settle(reads, deepestAsked(reads, root));
    const iterated = new Set(reads.filter((read) => opensMap(read, base)).map(nodeOf));
    const needs = reads.flatMap(
      ({ home }) => (base.encloses(home.scope) && source(home, base)) || [],
    );
    const scope = iterated.size > 0 ? base.mapOver(iterated, needs) : base;
    checkLimit('levels of maps', scope.depth, step.at, 'flatten them with `x -> collect -> y`');

    const producer = new Vertex();
    for (const read of reads) {
      const from = base.around(read.home.scope);
      const isItem = opensMap(read, base) || (!read.takesSequence && read.home.isSequence);
      access.set(
        read.member,
        isItem ? { as: 'item', from: from.toward(scope) } : { as: 'value', from },
      );
      const needed = source(read.home, from);
      if (needed) (from === scope ? producer : from.toward(scope).vertex).waitFor(needed);
    }
    for (const { node, output } of step.targets) {
      homes.set(node, { scope, isSequence: output.isSequence, producer });
    }
    return scope;
  });
  return { root, scopes, access };
}

const nodeOf = (read: Read): string => read.member.node;

function readsOf(step: Step, homes: ReadonlyMap<string, Home>): Read[] {
  return step.bindings.flatMap(({ arg, members }) =>
    members
      .filter((member) => member.kind === 'node')
      .map((member) => ({ member, home: homes.get(member.node)!, takesSequence: arg.isSequence })),
  );
}

/** The deepest scope that a member asks for if the others enclose it, else the one around all. */
function deepestAsked(reads: readonly Read[], root: NestedScope): NestedScope {
  const asked = reads.map(({ home, takesSequence }) =>
    takesSequence && !home.isSequence ? (home.scope.parent ?? root) : home.scope,
  );
  const deepest = asked.reduce((a, b) => (b.depth > a.depth ? b : a), root);
  if (asked.every((scope) => scope.encloses(deepest))) return deepest;
  return asked.reduce((a, b) => a.around(b));
}

/** Moves outward from `scope` until every member can be read from there. */
function settle(reads: readonly Read[], scope: NestedScope): NestedScope {
  for (const read of reads) {
    const from = scope.around(read.home.scope);
    if (from === scope) continue;
    const map = from.toward(scope);
    const needsOwnMap = !read.takesSequence && read.home.isSequence && !map.iterates(nodeOf(read));
    if (needsOwnMap || source(read.home, from)?.follows(map.vertex)) return settle(reads, from);
  }
  return scope;
}

/** Whether a step that starts from `base` must iterate this member. */
function opensMap({ home, takesSequence }: Read, base: NestedScope): boolean {
  return !takesSequence && base.encloses(home.scope) && (home.isSequence || home.scope !== base);
}

/** What gives a node to the scope `from`: its step, or the map that collects it. */
function source(home: Home, from: NestedScope): Vertex | undefined {
  return home.scope === from ? home.producer : from.toward(home.scope).vertex;
}
