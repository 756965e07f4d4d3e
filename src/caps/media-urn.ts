import { UrnError } from './errors.js';
import { ANYTHING, exactValue, isSame, type Tag } from './tag.js';
import { spelledLike, TaggedUrn } from './tagged-urn.js';

/** The type of a value. */
export class MediaUrn {
  /** Every type conforms to this one. As a value's type it means "unknown". */
  static readonly TOP = MediaUrn.parse('media:');
  /** No value at all. */
  static readonly VOID = MediaUrn.parse('media:void');

  readonly specificity: number;
  readonly isTop: boolean;
  readonly isVoid: boolean;

  private constructor(private readonly urn: TaggedUrn) {
    this.specificity = urn.specificity;
    this.isTop = urn.tags.size === 0;
    this.isVoid = urn.toString() === 'media:void';
  }

  static parse(text: string): MediaUrn {
    const urn = TaggedUrn.parse(text, 'media');
    if (urn.tags.has('void') && urn.tags.size > 1) {
      throw new UrnError('VoidNotAlone', `\`${text}\` is not a type: \`void\` takes no other tag`);
    }
    return new MediaUrn(urn);
  }

  toString(): string {
    return this.urn.toString();
  }

  toJSON(): string {
    return this.toString();
  }

  /** The key's value, if the type allows exactly one. */
  value(key: string): string | undefined {
    return exactValue(this.urn.tags.get(key) ?? ANYTHING);
  }

  /** Whether every value of this type has the key. */
  has(key: string): boolean {
    return this.urn.tags.get(key)?.absent === false;
  }

  /** `key` for each key that every value has, and `key=value` where that is fixed. For indexes. */
  sureTags(): string[] {
    return [...this.urn.tags].flatMap(([key, tag]) => {
      // An encoding has several spellings.
      const value = key === 'enc' ? undefined : exactValue(tag);
      return tag.absent ? [] : value === undefined ? [key] : [key, `${key}=${value}`];
    });
  }

  conformsTo(other: MediaUrn): boolean {
    return this.urn.conformsTo(other.urn);
  }

  /** As `conformsTo`, for the type of an actual value: a key that it omits is absent. */
  satisfies(other: MediaUrn): boolean {
    return this.urn.satisfies(other.urn);
  }

  equivalentTo(other: MediaUrn): boolean {
    return this.urn.equivalentTo(other.urn);
  }

  /** The narrowest type that both conform to. */
  join(other: MediaUrn): MediaUrn {
    return new MediaUrn(this.urn.join(other.urn));
  }

  /** The widest type that conforms to both, or undefined if no value can be both. */
  meet(other: MediaUrn): MediaUrn | undefined {
    const both = this.urn.meet(other.urn);
    return both && new MediaUrn(both);
  }

  /** This type with `to`'s tag, or none, at each key on which `from` and `to` differ. */
  patched(from: MediaUrn, to: MediaUrn): MediaUrn {
    const written = MediaUrn.differences(from, to);
    const tags = [...to.urn.tags].filter(([key]) => written.has(key));
    return new MediaUrn(new TaggedUrn('media', [...this.tagsExcept(written), ...tags]));
  }

  /** This type without the keys on which `from` and `to` differ. */
  unpatched(from: MediaUrn, to: MediaUrn): MediaUrn {
    return new MediaUrn(new TaggedUrn('media', this.tagsExcept(MediaUrn.differences(from, to))));
  }

  without(key: string): MediaUrn {
    return new MediaUrn(new TaggedUrn('media', this.tagsExcept(new Set([key]))));
  }

  private tagsExcept(keys: ReadonlySet<string>): [string, Tag][] {
    return [...this.urn.tags].filter(([key]) => !keys.has(key));
  }

  /** Compares tags as written: `?k` on one side only differs, which is how a patch drops `k`. */
  private static differences({ urn: a }: MediaUrn, { urn: b }: MediaUrn): Set<string> {
    const differs = (key: string): boolean =>
      !a.tags.has(key) ||
      !b.tags.has(key) ||
      !isSame(a.tags.get(key)!, spelledLike(a.tags.get(key)!, key, b.tags.get(key)!));
    return new Set([...a.tags.keys(), ...b.tags.keys()].filter(differs));
  }
}
