import { UrnError } from './errors.js';
import { MediaUrn } from './media-urn.js';
import { ANYTHING, exactValue, isSame, PRESENT, type Tag } from './tag.js';
import { TaggedUrn } from './tagged-urn.js';

/** What a cap does to its input's type. `any` is for requests. */
export type CapEffect = 'declared' | 'none' | 'patch' | 'any';

const STRUCTURAL = ['in', 'out', 'effect'];

/** The name of an operation: what it takes, what it gives, and tags that say what it is. */
export class CapUrn {
  readonly in: MediaUrn;
  readonly out: MediaUrn;
  readonly effect: CapEffect;
  readonly specificity: number;
  private readonly capTags: TaggedUrn;
  private readonly text: string;

  private constructor(urn: TaggedUrn) {
    this.in = readSide(urn, 'in');
    this.out = readSide(urn, 'out');
    this.effect = readEffect(urn);
    const tags = [...urn.tags].filter(([key]) => !STRUCTURAL.includes(key));
    this.capTags = new TaggedUrn('cap', tags);
    this.specificity =
      10000 * this.out.specificity + 100 * this.in.specificity + this.capTags.specificity;
    if (!this.in.isTop) tags.push(['in', exactly(this.in.toString())]);
    if (!this.out.isTop) tags.push(['out', exactly(this.out.toString())]);
    if (this.effect === 'any') tags.push(['effect', ANYTHING]);
    else if (this.effect !== 'declared') tags.push(['effect', exactly(this.effect)]);
    this.text = new TaggedUrn('cap', tags).toString();
  }

  static parse(text: string): CapUrn {
    const urn = new CapUrn(TaggedUrn.parse(text, 'cap'));
    if (urn.text === 'cap:') {
      const reason = 'names no operation; the identity cap is `cap:effect=none`';
      throw new UrnError('IllegalDeclaration', `\`${text}\` ${reason}`);
    }
    if (urn.effect === 'none' && !urn.in.conformsTo(urn.out)) {
      const reason = 'keeps the type of its input, so `in` must conform to `out`';
      throw new UrnError('IllegalDeclaration', `\`${text}\` ${reason}`);
    }
    return urn;
  }

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.text;
  }

  equivalentTo(other: CapUrn): boolean {
    return (
      this.effect === other.effect &&
      this.in.equivalentTo(other.in) &&
      this.out.equivalentTo(other.out) &&
      this.capTags.equivalentTo(other.capTags)
    );
  }

  /** The main output's type for an input of this type. Throws if the cap cannot take it. */
  gives(input: MediaUrn): MediaUrn {
    if (this.effect === 'any') this.cannotInfer('its effect is left open');
    if (!input.satisfies(this.in)) this.cannotInfer(`it does not take \`${input.toString()}\``);
    const result = this.apply(input);
    if (!result.satisfies(this.out))
      this.cannotInfer(`\`${result.toString()}\` is not its \`out\``);
    return result;
  }

  /** Whether `emitted` is an allowed type for the main output. Throws where `gives` does. */
  keepsContract(input: MediaUrn, emitted: MediaUrn): boolean {
    const promised = this.gives(input);
    if (!emitted.satisfies(promised)) return false;
    return this.effect === 'declared' || promised.satisfies(emitted);
  }

  /** Whether a request may be dispatched to this cap, with an input of type `input`. */
  canServe(request: CapUrn, input = request.in): boolean {
    if (request.effect !== 'any' && request.effect !== this.effect) return false;
    if (!input.conformsTo(this.in) || !this.capTags.satisfies(request.capTags)) return false;
    const result = this.apply(input);
    return this.effect === 'declared'
      ? result.satisfies(request.out)
      : result.conformsTo(request.out);
  }

  private apply(input: MediaUrn): MediaUrn {
    if (this.effect === 'none') return input;
    return this.effect === 'patch' ? input.patched(this.in, this.out) : this.out;
  }

  private cannotInfer(reason: string): never {
    throw new UrnError('RuntimeMediaInference', `\`${this.text}\` has no output type: ${reason}`);
  }
}

/**
 * The candidate that serves a request. If none takes every input, a request that leaves `in` open
 * may go to one that takes less, as peers built on upstream's released package expect.
 */
export function bestMatch<T extends { readonly urn: CapUrn }>(
  candidates: Iterable<T>,
  request: CapUrn,
): T | undefined {
  const all = [...candidates];
  let able = all.filter(({ urn }) => urn.canServe(request));
  if (able.length === 0 && request.in.isTop) {
    able = all.filter(({ urn }) => urn.canServe(request, urn.in));
  }
  // The closest in specificity, a more specific before a less; on a tie, the first.
  const excess = ({ urn }: T): number => urn.specificity - request.specificity;
  const isLess = (candidate: T): number => Number(excess(candidate) < 0);
  return able.sort((a, b) => isLess(a) - isLess(b) || Math.abs(excess(a)) - Math.abs(excess(b)))[0];
}

/** The candidate with exactly this URN, or else the best that can serve it. */
export function servingCap<T extends { readonly urn: CapUrn }>(
  candidates: readonly T[],
  request: CapUrn,
): T | undefined {
  return candidates.find(({ urn }) => urn.equivalentTo(request)) ?? bestMatch(candidates, request);
}

const exactly = (value: string): Tag => ({
  absent: false,
  others: false,
  listed: new Set([value]),
});

function readSide(urn: TaggedUrn, key: 'in' | 'out'): MediaUrn {
  const tag = urn.tags.get(key) ?? PRESENT;
  if (isSame(tag, PRESENT)) return MediaUrn.TOP;
  try {
    return MediaUrn.parse(exactValue(tag) ?? '');
  } catch (error) {
    if (!(error instanceof UrnError)) throw error;
    const reason = error.kind === 'Empty' ? '' : `: ${error.message}`;
    throw new UrnError(
      'InvalidSide',
      `\`${key}\` of \`${urn.toString()}\` must be one media URN${reason}`,
    );
  }
}

function readEffect(urn: TaggedUrn): CapEffect {
  const tag = urn.tags.get('effect') ?? exactly('declared');
  if (isSame(tag, ANYTHING) || isSame(tag, PRESENT)) return 'any';
  const value = exactValue(tag);
  if (value === 'declared' || value === 'none' || value === 'patch') return value;
  const message = `\`effect\` of \`${urn.toString()}\` must be declared, none or patch`;
  throw new UrnError('InvalidEffect', message);
}
