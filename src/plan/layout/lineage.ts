import { COLLECT } from '../builtins.js';
import type { Machine } from '../machine.js';
import { type Draft, type Drafts, mainNode } from './draft.js';

/** Where values and their items come from. */
export class Lineage {
  private readonly inputs = new Map<string, string | undefined>();
  /** For the target of a `collect`: the node whose items it passes on. */
  private readonly collected = new Map<string, string>();
  private readonly spaces = new Map<Draft, string>();
  private readonly files = new Map<Draft, string | undefined>();

  constructor(
    machine: Machine,
    private readonly drafts: Drafts,
    private readonly fileInputs: ReadonlySet<string>,
  ) {
    for (const input of machine.inputs) this.inputs.set(input, input);
    for (const step of machine.steps) {
      const main = mainNode(step);
      for (const { node } of step.targets) {
        this.inputs.set(node, main && this.inputs.get(main));
        if (step.cap === COLLECT && main) this.collected.set(node, this.original(main));
        // Asked in the order of the steps, each answer needs only earlier ones: no deep recursion.
        this.spaceOf(node, drafts.root);
        this.filesOf(drafts.home(node).pathFrom(drafts.root)[0] ?? drafts.root);
      }
    }
  }

  /** The input that a node comes from, following main inputs. */
  inputOf(node: string): string | undefined {
    return this.inputs.get(node);
  }

  /** Equal for two sequences whose places count the same items. */
  spaceOf(written: string, from: Draft): string {
    const node = from === this.drafts.root ? this.original(written) : written;
    const home = this.drafts.home(node);
    const levels = home.pathFrom(from).map((map) => this.mapSpace(map));
    return [...levels, ...(this.drafts.isSequence(node, home.depth) ? [node] : [])].join(' > ');
  }

  /** The input whose files this outermost map takes one at a time, if it does. */
  filesOf(map: Draft): string | undefined {
    if (!this.files.has(map)) {
      const inputs = this.iterated(map).map((node) => this.filesIn(this.original(node)));
      this.files.set(map, inputs.find(Boolean));
    }
    return this.files.get(map);
  }

  /** What a map iterates, with its first step's main input first: that one names the runs. */
  iterated(map: Draft): string[] {
    const [first] = map.steps;
    const main = first && mainNode(first);
    return [...map.placed.iterated].sort((a, b) => Number(b === main) - Number(a === main));
  }

  private filesIn(node: string): string | undefined {
    const home = this.drafts.home(node);
    if (home.depth === 0) return this.fileInputs.has(node) ? node : undefined;
    return home.depth === 1 && !this.drafts.isSequence(node, 1) ? this.filesOf(home) : undefined;
  }

  private original(node: string): string {
    return this.collected.get(node) ?? node;
  }

  private mapSpace(map: Draft): string {
    let space = this.spaces.get(map);
    if (space === undefined) {
      const from = map.parent ?? map;
      const [only, ...more] = new Set(map.placed.iterated.map((node) => this.spaceOf(node, from)));
      space = only !== undefined && more.length === 0 ? only : `zip ${this.spaces.size}`;
      this.spaces.set(map, space);
    }
    return space;
  }
}
