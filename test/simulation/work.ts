import { hash, times } from './random.js';

/**
 * What one call of a generated cap computes: a pure function of all that it is given, so a value
 * that is lost, repeated, reordered or mispaired anywhere changes the results.
 * `add` and `end` answer with what to emit, as `[output, value]` pairs.
 */
export class Work {
  /** Stands for the arguments and the input so far. */
  digest;
  key;
  private first;
  private count = 0;

  constructor(
    private readonly step,
    args,
  ) {
    this.digest = this.first = hash(step.name, JSON.stringify([args.with, args.all]));
  }

  get satisfied() {
    return this.count >= this.step.limit;
  }

  /** Whether the step's fault strikes this call, as far as that is known before the end. */
  struck(atEnd) {
    const { fault } = this.step;
    if (fault === undefined || !(atEnd || fault.early)) return false;
    return hash('fault', this.faultKey) % fault.rarity === 0;
  }

  get faultKey() {
    return this.step.fault.early ? this.first : this.digest;
  }

  add(value) {
    if (this.step.farm?.key) this.key = /"k":(\d)/.exec(value)?.[1];
    this.digest = hash(this.digest, value);
    if (this.count++ === 0) this.first = this.digest;
    const { takesSequence, kind } = this.step;
    return this.firing(true).flatMap((output) => {
      const usual = takesSequence || kind === 'source' ? 1 : output.length;
      const count = output.regular ? usual : hash(this.digest, 'count') % 3;
      return times(count, (index) => this.emission(output, index));
    });
  }

  end() {
    return this.firing(false).map((output) => this.emission(output, 0));
  }

  private firing(sequence) {
    const fires = (output) => !output.optional || hash(this.first, output.node) % 3 > 0;
    return this.step.outputs.filter((output) => output.sequence === sequence && fires(output));
  }

  private emission(output, index) {
    const value = hash(this.digest, output.name, index).toString(36);
    return [output, record(hash(value), `${this.step.name}:${value}${'.'.repeat(output.padding)}`)];
  }
}

/** The values of an input, or what a source works from. */
export function rawValues({ name, kind }, length) {
  if (kind === 'reference') return times(length, (index) => String.fromCharCode(index));
  return times(length, (index) => record(index, `${name}.${index}`));
}

/** Values are JSON with one of a few keys, so that any step can be a key farm. */
const record = (n, value) => `{"k":${n % 3},"v":"${value}"}`;
