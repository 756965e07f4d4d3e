import { isJob, isLiveSource } from '../../caps/cap.js';
import { COLLECT, isMerge } from '../builtins.js';
import { capTargets, nodesMadeBy, type Step } from '../machine.js';
import type { MachinePlan, MapUnit, PlannedStep, Read, Unit } from '../plan.js';
import { hasPolicy, type LayoutOptions } from './chains.js';
import { mainNode, type ReadDraft, type ScopeTree, readsOf } from './scope-tree.js';
import { PoolCycleGuard, type PoolUser } from './pool-cycles.js';

/** A slot whose producer can hand items on before it has finished. */
interface LiveSlot extends PoolUser {
  /** If false, only a result unit reads the slot before it is complete. */
  readonly streaming: boolean;
}

export type LiveSlots = Map<string, LiveSlot>;

/** Decides which reads are live. Producers must be passed to `decide` before their readers. */
export class Liveness {
  private readonly poolGuard = new PoolCycleGuard();

  constructor(
    private readonly tree: ScopeTree,
    private readonly options: LayoutOptions,
  ) {}

  decide(unit: Unit, liveSlots: LiveSlots, depth: number): void {
    const pools = [...new Set(stepsOf(unit).flatMap(this.options.poolsOf ?? (() => [])))];
    const user = { key: unit, pools };
    const connect = unit.kind === 'forward' && isMerge(unit.step.cap) ? 'connect' : 'tryConnect';
    for (const read of this.couldReadLive(unit)) {
      const liveSlot = read.as === 'value' && read.depth === depth && liveSlots.get(read.slot);
      if (!liveSlot) continue;
      const live =
        unit.kind === 'result' || (liveSlot.streaming && this.poolGuard[connect](liveSlot, user));
      (read as ReadDraft).live = live;
    }
    for (const [slot, streaming] of liveSlotsOf(unit)) liveSlots.set(slot, { ...user, streaming });
  }

  /** A row's items leave its map early only if no failure can drop them, or they may be endless. */
  decideExport(read: ReadDraft, liveSlots: LiveSlots): void {
    read.live =
      (this.options.mapFailure !== 'DropItem' || this.options.mayBeEndless(read)) &&
      this.tree.isSequence(read.node, read.depth) &&
      liveSlots.get(read.slot)?.streaming === true;
  }

  private couldReadLive(unit: Unit): readonly Read[] {
    switch (unit.kind) {
      case 'chain':
        // These steps need their whole input: to hash it, retry it, or read its key.
        return unit.resumable ||
          this.options.waitsForWhole(unit.steps[0].step) ||
          hasPolicy(unit.steps[0].step) ||
          unit.steps[0].farm?.key !== undefined
          ? []
          : this.streamingReads(unit.steps[0], false);
      case 'forward':
        return this.streamingReads(unit, true);
      case 'map':
        return unit.sources.flat();
      case 'result':
        return [unit.read];
      case 'capture':
        return [];
    }
  }

  private streamingReads({ inputs }: PlannedStep, builtIn: boolean): Read[] {
    return inputs.flatMap((input) =>
      readsOf(builtIn || input.arg.streaming ? [input] : []).filter(
        (read) => this.tree.isSequence(read.node, read.depth) === input.arg.isSequence,
      ),
    );
  }
}

export function stepsOf(unit: Unit): readonly Step[] {
  if (unit.kind === 'chain') return unit.steps.map(({ step }) => step);
  if (unit.kind === 'forward') return [unit.step];
  return unit.kind === 'map' ? unit.steps : [];
}

/** The steps of a map that are in no map inside it. */
export function ownSteps({ body }: MapUnit): Step[] {
  return body.units.flatMap((unit) => (unit.kind === 'map' ? [] : stepsOf(unit)));
}

function liveSlotsOf(unit: Unit): [slot: string, streaming: boolean][] {
  const takesLive = unit.needs.some((read) => read.live);
  if (unit.kind === 'map') {
    return unit.exports.map(({ slot, read }) => [slot, takesLive || read.live]);
  }
  const step = stepsOf(unit).at(-1);
  if (step === undefined || (unit.kind === 'chain' && unit.resumable)) return [];
  if (unit.kind === 'forward') {
    const streams =
      takesLive && (step.cap === COLLECT || isMerge(step.cap) || unit.needs.length === 1);
    return streams ? capTargets(step).map(({ node }) => [node, true]) : [];
  }
  return step.targets
    .filter(({ output }) => !hasPolicy(step) && !output.optional)
    .filter(({ output }) => output.streaming || (output.isSequence && !isJob(step.cap)))
    .map(({ node, output }) => [node, output.streaming]);
}

/** Whether the step is a live source, or is led to by main inputs from one or from a live input. */
export function carriesFeed({ machine, inputs }: MachinePlan, reader: Step): boolean {
  if (isLiveSource(reader.cap)) return true;
  let node = mainNode(reader);
  for (const step of machine.steps.toReversed()) {
    if (node === undefined || !nodesMadeBy(step).includes(node)) continue;
    if (isLiveSource(step.cap)) return true;
    node = mainNode(step);
  }
  return inputs.some(({ name, live }) => name === node && live);
}
