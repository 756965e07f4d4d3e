import { UrnError } from './errors.js';
import * as tag from './tag.js';
import { ABSENT, ANYTHING, type Tag } from './tag.js';
import { UrnReader } from './urn-syntax.js';

/** A cache, since a manifest names the same few types many times. */
const parsed = new Map<string, TaggedUrn>();
const [MAX_CACHED_URNS, MAX_CACHED_LENGTH] = [256, 256];

/** A prefix and, per key, the set of states that a thing may be in. */
export class TaggedUrn {
  /** In key order. */
  readonly tags: ReadonlyMap<string, Tag>;
  readonly specificity: number = 0;
  private readonly text: string;

  constructor(
    readonly prefix: string,
    tags: Iterable<readonly [string, Tag]>,
  ) {
    const sorted = [...tags].sort(([a], [b]) => tag.compareText(a, b));
    this.tags = new Map(sorted);
    for (const each of this.tags.values()) this.specificity += tag.score(each);
    this.text = `${prefix}:${sorted.map(([key, each]) => tag.formatTag(key, each)).join(';')}`;
  }

  /** With `expected`, any other prefix is refused. */
  static parse(text: string, expected?: string): TaggedUrn {
    const urn = parsed.get(text) ?? TaggedUrn.read(text);
    if (expected !== undefined && urn.prefix !== expected) {
      throw new UrnError('PrefixMismatch', `\`${text}\` does not begin with \`${expected}:\``);
    }
    return urn;
  }

  private static read(text: string): TaggedUrn {
    const { prefix, tags } = new UrnReader(text).read();
    const urn = new TaggedUrn(prefix, tags);
    if (parsed.size === MAX_CACHED_URNS) parsed.clear();
    if (text.length <= MAX_CACHED_LENGTH) parsed.set(text, urn);
    return urn;
  }

  toString(): string {
    return this.text;
  }

  /** Whatever this describes, `other` describes too. */
  conformsTo(other: TaggedUrn): boolean {
    return this.isWithin(other, ANYTHING);
  }

  /** As `conformsTo`, but this describes an actual thing, which lacks the keys that it omits. */
  satisfies(other: TaggedUrn): boolean {
    return this.isWithin(other, ABSENT);
  }

  equivalentTo(other: TaggedUrn): boolean {
    return this.conformsTo(other) && other.conformsTo(this);
  }

  /** The narrowest URN that both conform to. */
  join(other: TaggedUrn): TaggedUrn {
    this.requirePrefixOf(other);
    const tags = [...this.tags]
      .map(
        ([key, own]) =>
          [key, tag.union(own, spelledLike(own, key, other.tags.get(key) ?? ANYTHING))] as const,
      )
      .filter(([, joined]) => !tag.isSubset(ANYTHING, joined));
    return new TaggedUrn(this.prefix, tags);
  }

  /** The widest URN that conforms to both, or undefined if nothing can be both. */
  meet(other: TaggedUrn): TaggedUrn | undefined {
    this.requirePrefixOf(other);
    const tags = new Map(this.tags);
    for (const [key, theirs] of other.tags) {
      const own = tags.get(key) ?? ANYTHING;
      const both = tag.intersection(own, spelledLike(own, key, theirs));
      if (both === undefined) return undefined;
      tags.set(key, both);
    }
    return new TaggedUrn(this.prefix, tags);
  }

  private isWithin(other: TaggedUrn, omitted: Tag): boolean {
    if (this.text === other.text) return true;
    this.requirePrefixOf(other);
    for (const [key, theirs] of other.tags) {
      if (!tag.isSubset(spelledLike(theirs, key, this.tags.get(key) ?? omitted), theirs))
        return false;
    }
    return true;
  }

  private requirePrefixOf(other: TaggedUrn): void {
    if (this.prefix === other.prefix) return;
    throw new UrnError('PrefixMismatch', `cannot compare \`${this.text}\` with \`${other.text}\``);
  }
}

const UTF8 = ['utf8', 'utf-8'];

/** `enc=utf8` and `enc=utf-8` are one type. Each URN keeps its own spelling, which its cartridge expects. */
export function spelledLike(model: Tag, key: string, other: Tag): Tag {
  const spelling = key === 'enc' && UTF8.find((each) => model.listed.has(each));
  if (!spelling) return other;
  const listed = [...other.listed].map((value) => (UTF8.includes(value) ? spelling : value));
  return { ...other, listed: new Set(listed) };
}
