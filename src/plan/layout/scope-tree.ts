import { writtenText } from '../../notation/constant.js';
import { ERROR_OUTPUT } from '../builtins.js';
import {
  type Binding,
  isErrorTarget,
  type Machine,
  type Member,
  type PlacedScope,
  type ScopeAssignment,
  type Step,
} from '../machine.js';
import type { Export, Read, ResultUnit, StepInput } from '../plan.js';

/** A read whose liveness is still to be decided. */
export type ReadDraft = { -readonly [Key in keyof Read]: Read[Key] };

const WITH_GAPS = ' with gaps';

/** The node whose items a slot holds. A map over a `collect` may read that step's input instead. */
export function nodeOfSlot(slot: string): string {
  return slot.replace(WITH_GAPS, '');
}

/** A scope while its plan is being made. */
export class ScopeDraft {
  readonly depth: number;
  readonly steps: Step[] = [];
  readonly maps: ScopeDraft[] = [];
  readonly readers = new Map<string, ReadDraft[]>();
  /** This and the next three fields describe the map whose body this scope is. */
  sources: ReadDraft[][] = [];
  readonly outerNeeds: ReadDraft[] = [];
  readonly exports = new Map<string, Export>();
  readonly results: ResultUnit[] = [];

  constructor(
    readonly placed: PlacedScope,
    readonly parent: ScopeDraft | undefined,
  ) {
    this.depth = parent === undefined ? 0 : parent.depth + 1;
    parent?.maps.push(this);
  }

  /** The scopes from just inside `outer` down to this one; none if `outer` does not enclose it. */
  pathFrom(outer: ScopeDraft): ScopeDraft[] {
    if (this.parent === undefined || this.depth <= outer.depth) return [];
    if (this.parent === outer) return [this];
    const path = this.parent.pathFrom(outer);
    return path.length === 0 ? [] : [...path, this];
  }

  allSteps(): Step[] {
    return [...this.steps, ...this.maps.flatMap((map) => map.allSteps())];
  }
}

/** The tree of scopes, and who reads what in it. */
export class ScopeTree {
  readonly root: ScopeDraft;
  private readonly byPlaced = new Map<PlacedScope, ScopeDraft>();
  private readonly homes = new Map<string, ScopeDraft>();
  private readonly scopes = new Map<Step, ScopeDraft>();
  private readonly sequences: Set<string>;
  /** The nodes that may be absent in some rows of their scope, and present in others. */
  private readonly optionals = new Set<string>();
  /** The maps over such a node. All that they make is absent when it is. */
  private readonly optionalMaps = new Set<ScopeDraft>();
  /** The nodes that may be absent because a failure has gone to an `error` output. No default then stands in. */
  private readonly failing = new Set<string>();
  private readonly inputs = new Map<Step, StepInput[]>();

  constructor(machine: Machine, placement: ScopeAssignment, sequenceInputs: ReadonlySet<string>) {
    this.root = this.draftOf(placement.root);
    this.sequences = new Set(sequenceInputs);
    for (const step of machine.steps) {
      const home = this.draftOf(placement.scopes[step.index] ?? placement.root);
      home.steps.push(step);
      this.scopes.set(step, home);
      const mayGiveNothing =
        step.policy.onError === 'absent' || step.after.length > 0 || this.mayBeSkipped(step, home);
      const mayFail =
        step.targets.some(isErrorTarget) || step.bindings.some((each) => this.readsFailing(each));
      for (const { node, output } of step.targets) {
        if (mayFail && output !== ERROR_OUTPUT) this.failing.add(node);
        if (output.optional || mayGiveNothing) this.optionals.add(node);
        this.homes.set(node, home);
        if (output.isSequence) this.sequences.add(node);
      }
      this.inputs.set(step, this.readInputs(step, home, placement));
    }
  }

  get maps(): ScopeDraft[] {
    return [...this.byPlaced.values()].filter((draft) => draft !== this.root);
  }

  home(node: string): ScopeDraft {
    return this.homes.get(node) ?? this.root;
  }

  scopeOf(step: Step): ScopeDraft {
    return this.scopes.get(step) ?? this.root;
  }

  inputsOf(step: Step): readonly StepInput[] {
    return this.inputs.get(step) ?? [];
  }

  /** Whether the node is a sequence as the scope at this depth sees it. */
  isSequence(node: string, depth: number): boolean {
    return this.sequences.has(node) || this.home(node).depth > depth;
  }

  /** A new read of the node as `from` sees it, collected out of whatever maps lie between. */
  read(node: string, from: ScopeDraft, reader = from, marksGaps = false): ReadDraft {
    const slot = marksGaps ? node + WITH_GAPS : node;
    const [map] = this.home(node).pathFrom(from);
    if (map !== undefined && !map.exports.has(slot)) {
      const inner = this.read(node, map, map, marksGaps && this.home(node) !== map);
      const givesOne = !this.isSequence(node, map.depth) && !this.optionals.has(node);
      map.exports.set(slot, { read: inner, slot, marksGaps, givesOne });
    }
    const read: ReadDraft = { node, slot, as: 'value', depth: from.depth, live: false };
    const readers = from.readers.get(slot) ?? [];
    readers.push(read);
    from.readers.set(slot, readers);
    reader.pathFrom(from)[0]?.outerNeeds.push(read);
    return read;
  }

  private mayBeSkipped({ bindings }: Step, home: ScopeDraft): boolean {
    const mayBeAbsent = (member: Member): boolean =>
      member.kind === 'node' && this.isOptionalIn(home, member.node);
    return bindings.some(
      (each) => (each.arg.required || this.readsFailing(each)) && each.members.some(mayBeAbsent),
    );
  }

  private readsFailing({ members: [member, other] }: Binding): boolean {
    return member?.kind === 'node' && other === undefined && this.failing.has(member.node);
  }

  private isOptionalIn(scope: ScopeDraft, node: string): boolean {
    const [map] = this.home(node).pathFrom(scope);
    if (map !== undefined) return this.optionalMaps.has(map);
    return this.home(node) === scope && this.optionals.has(node);
  }

  private draftOf(placed: PlacedScope): ScopeDraft {
    const known = this.byPlaced.get(placed);
    if (known !== undefined) return known;
    const draft = new ScopeDraft(placed, placed.parent && this.draftOf(placed.parent));
    this.byPlaced.set(placed, draft);
    return draft;
  }

  private readInputs(step: Step, home: ScopeDraft, { access }: ScopeAssignment): StepInput[] {
    return step.bindings.map(({ arg, members }) => ({
      arg,
      members: members.map((member): Read | string => {
        if (member.kind === 'constant')
          return step.cap.metadata.constants === 'as written' ? writtenText(member) : member.text;
        const { node } = member;
        const { as, from } = access.get(member) ?? { as: 'value', from: home.placed };
        const scope = this.draftOf(from);
        if (as === 'value') return this.read(node, scope, home);
        if (scope.parent && this.isOptionalIn(scope.parent, node)) this.optionalMaps.add(scope);
        return { node, slot: node, as, depth: scope.depth, live: false };
      }),
    }));
  }
}

export function readsOf(inputs: readonly StepInput[]): Read[] {
  const reads: Read[] = [];
  for (const { members } of inputs) {
    for (const member of members) if (typeof member !== 'string') reads.push(member);
  }
  return reads;
}

/** The node on a step's main input, if there is exactly one. */
export function mainNode(step: Step): string | undefined {
  const members = step.bindings.find(({ arg }) => arg === step.cap.mainArg)?.members ?? [];
  const [member] = members;
  return members.length === 1 && member?.kind === 'node' ? member.node : undefined;
}
