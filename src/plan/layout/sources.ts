import { opensFiles } from '../../caps/cap.js';
import type { Machine, Step } from '../machine.js';
import type { InputShape, Origin, Read, SourcePlan } from '../plan.js';
import { isBuiltIn } from './chains.js';
import { readsOf, ScopeTree } from './scope-tree.js';

interface ArgumentSources {
  readonly origins: readonly Origin[];
  readonly depth: number;
  readonly shared: SharedSource | undefined;
  /** Its items may differ in their sources. */
  readonly isMixed: boolean;
}

/** Several items or rows have one source, as the lines of a file do. */
interface SharedSource {
  /** The input whose files these sources are, if it is read as lines. */
  readonly input?: string;
  /** The outermost level whose rows or items share a source. */
  readonly depth: number;
}

/**
 * Works out where each value's source is to be found. A step's results have that of its main input,
 * or of the argument that they carry.
 */
export class SourcePlanner implements SourcePlan {
  readonly origins = new Map<string, readonly Origin[]>();
  readonly inputOrigins = new Map<Step, readonly Origin[]>();
  readonly passing = new Set<Step>();
  /** For each node: how many levels of maps, and then of its own items, must be entered to fix its source. */
  private readonly depths = new Map<string, number>();
  private readonly shared = new Map<string, SharedSource | undefined>();

  constructor(machine: Machine, tree: ScopeTree, shapes: ReadonlyMap<string, InputShape>) {
    for (const [node, { files, linesOfFiles }] of shapes) {
      this.origins.set(node, [{ kind: 'file', node, depth: 0 }]);
      this.depths.set(node, Number(files || linesOfFiles));
      if (linesOfFiles) this.shared.set(node, { input: node, depth: 1 });
    }
    for (const step of machine.steps) {
      const { depth } = tree.scopeOf(step);
      const ofArgument = (name: string | undefined): ArgumentSources =>
        this.ofReads(readsOf(tree.inputsOf(step).filter(({ arg }) => arg.name === name)), tree);
      const { mainArg, metadata } = step.cap;
      const [main, carried] = [ofArgument(mainArg?.name), ofArgument(metadata.carries_argument)];
      const passes =
        (main.isMixed || carried.isMixed) && (isBuiltIn(step) || metadata.sources === 'passed');
      if (passes && !isBuiltIn(step)) this.passing.add(step);
      this.inputOrigins.set(step, main.origins);
      for (const { node, output } of step.targets) {
        const opens = opensFiles(step.cap);
        const from = output.name === metadata.carries_argument ? carried : main;
        this.origins.set(node, opens ? [{ kind: 'file', node, depth }] : from.origins);
        this.depths.set(
          node,
          passes && output.isSequence ? depth + 1 : opens || from.isMixed ? depth : from.depth,
        );
        if ((passes && output.isSequence) || !(opens || from.isMixed))
          this.shared.set(node, from.shared);
      }
    }
  }

  depthOfSource(node: string): number {
    return this.depths.get(node)!;
  }

  /** Given if, at the level that fixes the node's source, several items or rows may have the same. */
  sharedSourceOf(node: string): SharedSource | undefined {
    return this.shared.get(node);
  }

  private ofReads(reads: readonly Read[], tree: ScopeTree): ArgumentSources {
    const depths = reads.map((read) => this.depthOf(read));
    const sharedIn = ({ node, depth }: Read, at: number): SharedSource | undefined => {
      const own = depths[at]!;
      const joinsFiles = reads.length > 1 || own > depth;
      const hasSeveralEach = own <= tree.home(node).depth && tree.isSequence(node, own);
      return (
        this.shared.get(node) ?? (joinsFiles && hasSeveralEach ? { depth: depth + 1 } : undefined)
      );
    };
    return {
      origins: reads.length === 1 ? this.originsOf(reads[0]!) : [],
      depth: depths[0] ?? 0,
      shared: reads.map(sharedIn).find(Boolean),
      isMixed: reads.length > 1 || reads.some((read, at) => depths[at]! > read.depth),
    };
  }

  private originsOf({ node, as, depth }: Read): Origin[] {
    const outer = this.origins
      .get(node)!
      .filter((origin) => origin.depth <= depth - Number(as === 'item'));
    return as === 'item' ? [{ kind: 'item', node, depth }, ...outer] : outer;
  }

  private depthOf({ node, as, depth }: Read): number {
    const own = this.depthOfSource(node);
    return as === 'item' ? Math.min(own, depth) : own;
  }
}
