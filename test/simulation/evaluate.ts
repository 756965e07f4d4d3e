import { flatten, sequenceOf, valuesIn, zip } from './sequences.js';
import { mapToward } from './shape.js';
import { rawValues, Work } from './work.js';

/** The value of a node whose making failed. An absent node is `undefined`. */
export const FAILED = Symbol('failed');

/**
 * Runs a machine one call at a time, on whole values in memory. `lengthOf` says how many values an
 * input or a source gave. It throws a RangeError after about `fuel` calls.
 */
export function evaluate({ inputs, options }, shape, lengthOf, fuel = Infinity) {
  const dropsItems = options.mapFailure === 'DropItem';
  const record = { failing: new Set(), skipped: new Set(), vague: false, fuel };
  const run = new ScopeRun({ shape, lengthOf, dropsItems, record }, shape.root);
  for (const input of inputs) {
    const values = rawValues(input, lengthOf(input));
    const isSequence = shape.sequences.has(input.name);
    run.values.set(input.name, isSequence ? sequenceOf(values) : values.join(''));
  }
  const { failed, tolerated, dropped, calls } = run.complete();
  const valueOf = (node) => plain(run.see(node));
  return { ...record, failed, tolerated, dropped, calls, valueOf };
}

const plain = (value) => (typeof value === 'object' ? valuesIn(value) : value);

/** The machine's one run, or one run of a map's body. */
class ScopeRun {
  readonly values = new Map();
  /** `[step, digest]` of each call that succeeded, here and in the runs inside that were kept. */
  readonly calls = [];
  failed = false;
  tolerated = false;
  /** By the maps directly inside. */
  dropped = 0;
  private readonly done = new Map();

  constructor(
    private readonly world,
    private readonly scope,
    private readonly outer?,
    private readonly items = new Map(),
  ) {}

  complete() {
    const { shape } = this.world;
    for (const step of shape.steps) {
      const map = mapToward(this.scope, shape.scopeOf(step));
      if (map) this.map(map);
      else if (shape.scopeOf(step) === this.scope) this.perform(step);
    }
    return this;
  }

  /** A node from here: itself, or what a map inside collects, or as the run outside sees it. */
  see(node) {
    const { shape } = this.world;
    if (this.values.has(node)) return this.values.get(node);
    const map = mapToward(this.scope, shape.homeOf(node));
    if (map) this.values.set(node, this.collect(node, map));
    else if (shape.homeOf(node) === this.scope) this.perform(shape.makers.get(node));
    else return this.outer.see(node);
    return this.values.get(node);
  }

  /** For an argument that takes one value, a sequence stands for the current item of its map. */
  private seeOne(node) {
    return typeof this.see(node) === 'object' ? this.itemOf(node) : this.see(node);
  }

  private itemOf(node) {
    return this.items.get(node) ?? this.outer.itemOf(node);
  }

  private seeAll(nodes) {
    const members = nodes.map((node) => this.see(node));
    if (members.includes(FAILED)) return FAILED;
    if (nodes.length === 1 && typeof members[0] !== 'string') return members[0];
    return sequenceOf(members.flatMap((member) => plain(member) ?? []));
  }

  private perform(step) {
    if (this.done.has(step)) return;
    const made = this.outputsOf(step);
    this.done.set(step, made);
    step.outputs.forEach(({ node }, at) =>
      this.values.set(node, made === FAILED ? made : made[at]),
    );
  }

  private outputsOf(step) {
    const given = {};
    for (const [argument, nodes] of Object.entries(step.members)) {
      const takesSequence = argument === 'input' ? step.takesSequence : argument === 'all';
      given[argument] = takesSequence ? this.seeAll(nodes) : this.seeOne(nodes[0]);
    }
    const lacks = (name) => given[name] === undefined && (name === 'input' || step.required[name]);
    const skipped = Object.keys(given).some(lacks);
    if (skipped) this.world.record.skipped.add(step);
    if (Object.values(given).includes(FAILED)) return FAILED;
    if (skipped) return [];
    if (step.kind === 'collect' || step.kind === 'identity') return [given.input];
    const args = { with: given.with ?? (step.members.with && 'default'), all: plain(given.all) };
    const input = step.kind === 'source' && rawValues(step, this.world.lengthOf(step));
    return this.call(step, input || [plain(given.input)].flat(), args);
  }

  private call(step, values, args) {
    const { record } = this.world;
    const work = new Work(step, args);
    const emitted = [...values.slice(0, step.limit).flatMap((v) => work.add(v)), ...work.end()];
    record.fuel -= 1 + (values.length + emitted.length + (args.all?.length ?? 0)) / 5;
    if (record.fuel < 0) throw new RangeError('too much work');
    if (work.struck(true) && step.fault.attempts > step.retry) {
      record.failing.add(step);
      this[step.tolerant ? 'tolerated' : 'failed'] = true;
      return step.tolerant ? [] : FAILED;
    }
    this.calls.push([step, work.digest]);
    return step.outputs.map((output) => {
      const own = emitted.flatMap(([to, value]) => (to === output ? [value] : []));
      if (!output.sequence) return own[0];
      return output.optional && own.length === 0 ? undefined : sequenceOf(own);
    });
  }

  private map(map) {
    if (!this.done.has(map)) this.done.set(map, this.pass(map));
    return this.done.get(map);
  }

  private pass(map) {
    const { shape, record, dropsItems } = this.world;
    const inside = shape.stepsIn(map);
    const fail = () => {
      for (const step of inside) record.failing.add(step);
      this.failed = true;
      return FAILED;
    };
    const readsFailure = (node) =>
      !inside.includes(shape.makers.get(node)) && this.see(node) === FAILED;
    const sources = map.iterated.map((node) => this.see(node));
    if (sources.includes(undefined)) for (const step of inside) record.skipped.add(step);
    if (inside.some(({ members }) => Object.values(members).flat().some(readsFailure)))
      return FAILED;
    if (sources.includes(undefined)) return undefined;
    const [groups, vague] = [shape.groupsOf(map), sources.some((source) => source.vague)];
    record.vague ||= vague && groups.length > 1;
    const rows = zip(groups, (node) => this.see(node));
    if (rows === undefined) return fail();
    if ((record.fuel -= rows.length / 2) < 0) throw new RangeError('too much work');
    const runs = rows.map(({ items }) => items && new ScopeRun(this.world, map, this, items));
    const kept = runs.filter((run) => run && !run.complete().failed);
    const dropped = runs.filter((run) => run && run.failed).length;
    if (dropped > 0 && (!dropsItems || kept.length === 0)) return fail();
    this.dropped += dropped;
    this.tolerated ||= dropped > 0 || kept.some((run) => run.tolerated);
    for (const run of kept) this.calls.push(...run.calls);
    return { rows, runs, vague };
  }

  private collect(node, map) {
    const { shape } = this.world;
    const pass = this.map(map);
    if (typeof pass !== 'object') return pass;
    const parts = pass.runs.map((run, at) => {
      const dropped = !run || run.failed;
      return { place: pass.rows[at].place, dropped, value: dropped ? undefined : run.see(node) };
    });
    const collected = flatten(parts, shape.sequences.has(node) || shape.homeOf(node) !== map);
    const mayOweNone = parts.some(({ dropped }) => dropped) && shape.isOptional(node);
    return { ...collected, vague: collected.vague || pass.vague || mayOweNone };
  }
}
