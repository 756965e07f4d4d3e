import { placeSteps } from '../../src/plan/place.js';

/** The map directly inside `outer` that has `scope` in it, if there is one. */
export function mapToward(outer, scope) {
  while (scope && scope.parent !== outer) scope = scope.parent;
  return scope;
}

/** What the evaluator knows before a run. Of the product it uses only which map each step is in. */
export class Shape {
  readonly root;
  readonly steps;
  readonly makers = new Map();
  readonly sequences;
  private readonly scopes;
  private readonly groups = new Map();

  constructor({ inputs, steps }, machine) {
    this.sequences = new Set(inputs.flatMap((i) => (/one|pieces/.test(i.kind) ? [] : i.name)));
    const { root, scopes } = placeSteps(machine, this.sequences);
    [this.root, this.steps] = [root, steps];
    this.scopes = new Map(machine.steps.map(({ name, index }) => [name, scopes[index]]));
    for (const step of steps) {
      for (const { node, sequence } of step.outputs) {
        this.makers.set(node, step);
        if (sequence || step.kind === 'collect') this.sequences.add(node);
      }
    }
  }

  scopeOf(step) {
    return this.scopes.get(step.name);
  }

  homeOf(node) {
    return this.makers.has(node) ? this.scopeOf(this.makers.get(node)) : this.root;
  }

  /** Whether some runs of its map may lack the node. */
  isOptional(node) {
    const { tolerant, outputs, members, required } = this.makers.get(node);
    const needed = Object.keys(members).filter((name) => name === 'input' || required[name]);
    const mayLack = (other) => {
      const map = mapToward(this.homeOf(node), this.homeOf(other));
      if (map) return [...map.iterated].some(mayLack);
      return this.homeOf(other) === this.homeOf(node) && this.isOptional(other);
    };
    const { optional } = outputs.find((output) => output.node === node);
    return tolerant || optional || needed.some((name) => members[name].some(mayLack));
  }

  stepsIn(map) {
    return this.steps.filter((step) => mapToward(map.parent, this.scopeOf(step)) === map);
  }

  /** A map's sequences, with those that come from the same items together. */
  groupsOf(map) {
    if (this.groups.has(map)) return this.groups.get(map);
    const origins = (node) => this.origins(node, map.parent);
    let groups = [];
    for (const node of map.iterated) {
      const isKin = (group) => group.flatMap(origins).some((o) => origins(node).includes(o));
      groups = [...groups.filter((g) => !isKin(g)), [...groups.filter(isKin).flat(), node]];
    }
    return this.groups.set(map, groups).get(map);
  }

  /** Names for the items that the places of this node count, as `from` sees it. */
  private origins(written, from) {
    const node = from === this.root ? this.uncollected(written) : written;
    const map = mapToward(from, this.homeOf(node));
    if (map === undefined) return [this.sequences.has(node) ? node : ''];
    const inner = this.origins(node, map);
    return this.rowOrigins(map).flatMap((outer) => inner.map((o) => (o ? `${outer}/${o}` : outer)));
  }

  /** The rows of a zip also count the items of each side that can have no gaps. */
  private rowOrigins(map) {
    const origins = (node) => this.origins(node, map.parent);
    const groups = this.groupsOf(map);
    if (groups.length === 1) return map.iterated.flatMap(origins);
    const isWhole = (node) => !mapToward(map.parent, this.homeOf(this.uncollected(node)));
    const whole = groups.filter((group) => group.every(isWhole)).flat();
    const zipped = map.iterated.map((node) => this.uncollected(node)).sort();
    return [`(${zipped})`, ...whole.flatMap(origins)];
  }

  private uncollected(node) {
    const { kind, members } = this.makers.get(node) ?? {};
    if (kind !== 'collect' || members.input.length > 1) return node;
    const [source] = members.input;
    const isSingle = this.homeOf(source) === this.root && !this.sequences.has(source);
    return isSingle ? node : this.uncollected(source);
  }
}
