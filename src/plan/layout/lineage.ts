import { COLLECT } from '../builtins.js';
import type { Machine } from '../machine.js';
import { type ScopeDraft, type ScopeTree, mainNode } from './scope-tree.js';

/** What a sequence's places count. For each level of nesting, the sequences with the same items. */
type Space = readonly ReadonlySet<string>[];

interface SequenceGroup {
  readonly nodes: readonly string[];
  readonly space: Space;
}

/** Where values and their items come from. */
export class Lineage {
  private readonly inputs = new Map<string, string | undefined>();
  /** For the target of a `collect`: the node whose items it passes on. */
  private readonly collected = new Map<string, string>();
  private readonly spaces = new Map<ScopeDraft, Space>();
  private readonly files = new Map<ScopeDraft, string | undefined>();

  constructor(
    machine: Machine,
    private readonly tree: ScopeTree,
    private readonly fileInputs: ReadonlySet<string>,
  ) {
    for (const input of machine.inputs) this.inputs.set(input, input);
    for (const step of machine.steps) {
      const main = mainNode(step);
      for (const { node, output } of step.targets) {
        this.inputs.set(node, main && this.inputs.get(main));
        if (output === COLLECT.mainOutput && main && tree.isSequence(main, 0)) {
          this.collected.set(node, this.original(main));
        }
        // Fills the caches in step order, so that later calls never recurse deeply.
        this.spaceOf(node, tree.root);
        this.filesOf(tree.home(node).pathFrom(tree.root)[0] ?? tree.root);
      }
    }
  }

  /** The input that a node comes from, following main inputs. */
  inputOf(node: string): string | undefined {
    return this.inputs.get(node);
  }

  /** The sequences that a map iterates, grouped by which of them come from the same items. */
  groupsOf(map: ScopeDraft): SequenceGroup[] {
    let groups: SequenceGroup[] = [];
    for (const node of this.iterated(map)) {
      const own = { nodes: [node], space: this.spaceOf(node, map.parent ?? map) };
      const related = groups.filter(({ space }) => overlap(space, own.space));
      const joined = [...related, own].reduce((a, b) => ({
        nodes: [...a.nodes, ...b.nodes],
        space: a.space.map((names, level) => new Set([...names, ...(b.space[level] ?? [])])),
      }));
      groups = groups.flatMap((each) =>
        each === related[0] ? joined : related.includes(each) ? [] : each,
      );
      if (related.length === 0) groups.push(own);
    }
    return groups;
  }

  /** The node itself, or what it is a `collect` of. */
  original(node: string): string {
    return this.collected.get(node) ?? node;
  }

  /** The input whose files this outermost map takes one at a time, if it does. */
  filesOf(map: ScopeDraft): string | undefined {
    if (!this.files.has(map)) {
      const inputs = this.iterated(map).map((node) => this.filesIn(this.original(node)));
      this.files.set(map, inputs.find(Boolean));
    }
    return this.files.get(map);
  }

  /** The sets of inputs whose files are paired one by one, in one map or through several. */
  zippedFiles(): string[][] {
    let sets: string[][] = [];
    for (const map of this.tree.root.maps) {
      const own = this.iterated(map).flatMap((node) => this.filesIn(this.original(node)) ?? []);
      const joined = sets.filter((set) => set.some((input) => own.includes(input)));
      sets = [
        ...sets.filter((set) => !joined.includes(set)),
        [...new Set([...joined.flat(), ...own])],
      ];
    }
    return sets.filter((set) => set.length > 1);
  }

  /** The nodes that a map iterates. Its first step's main input is first, and names the rows. */
  private iterated(map: ScopeDraft): string[] {
    const [first] = map.steps;
    const main = first && mainNode(first);
    return [...map.placed.iterated].sort((a, b) => Number(b === main) - Number(a === main));
  }

  private filesIn(node: string): string | undefined {
    const home = this.tree.home(node);
    if (home.depth === 0) return this.fileInputs.has(node) ? node : undefined;
    return home.depth === 1 && !this.tree.isSequence(node, 1) ? this.filesOf(home) : undefined;
  }

  private spaceOf(written: string, from: ScopeDraft): Space {
    const node = this.original(written);
    const home = this.tree.home(node);
    const levels = home.pathFrom(from).flatMap((map) => this.mapSpace(map));
    return this.tree.isSequence(node, home.depth) ? [...levels, new Set([node])] : levels;
  }

  private mapSpace(map: ScopeDraft): Space {
    let space = this.spaces.get(map);
    if (space === undefined) {
      const groups = this.groupsOf(map);
      space = groups.length > 1 ? this.zipSpace(groups, map) : (groups[0]?.space ?? []);
      this.spaces.set(map, space);
    }
    return space;
  }

  /** A zip's places count its rows, and also the items of each side that has no gaps from a map. */
  private zipSpace(groups: readonly SequenceGroup[], { depth }: ScopeDraft): Space {
    const sides = groups.map(({ nodes }) => nodes.map((node) => this.original(node)));
    const whole = sides.filter((nodes) => nodes.every((n) => this.tree.home(n).depth < depth));
    return [new Set([`zip ${sides.flat().sort().join()}`, ...whole.flat()])];
  }
}

function overlap(a: Space, b: Space): boolean {
  return a.length === b.length && a.every((names, at) => [...names].some((n) => b[at]?.has(n)));
}
