import type { Cap, CapOutput } from '../../caps/cap.js';
import type { MediaUrn } from '../../caps/media-urn.js';

/** A cap that a route may use, under the name that a machine calls it by. */
export interface KnownCap {
  readonly name: string;
  readonly cap: Cap;
  /** False if a run would have to download it. */
  readonly isInstalled: boolean;
}

/** An argument that the user has set: `OPTION`, or `CAP.OPTION`. */
export interface GivenArgument {
  readonly step: string | undefined;
  readonly option: string;
}

/** One way to change a type: a cap, and the output that is used. */
export interface Conversion extends KnownCap {
  readonly output: CapOutput;
  /** The indexes of the given arguments that it takes. */
  readonly takes: readonly number[];
  /** Its required arguments that are set, and those that are not. */
  readonly set: readonly string[];
  readonly unset: readonly string[];
}

/** The ways in which a cap changes a type. Sources, sinks and filters have none. */
export function conversionsOf(known: KnownCap, given: readonly GivenArgument[]): Conversion[] {
  const { cap, name } = known;
  const { mainArg, metadata, urn } = cap;
  if (mainArg === undefined || metadata.converts === 'false') return [];
  const options = cap.args.filter((arg) => arg !== mainArg);
  const takes = given.flatMap(({ step = name, option }, index) =>
    step === name && options.some((arg) => arg.name === option) ? [index] : [],
  );
  const required = options
    .filter((arg) => arg.required && arg.defaultText === undefined)
    .map((arg) => arg.name);
  const set = required.filter((option) => takes.some((index) => given[index]!.option === option));
  const unset = required.filter((option) => !set.includes(option));
  const changesType = (output: CapOutput): boolean => {
    if (output.carriesInput || output.urn.isTop || output.urn.isVoid) return false;
    if (output === cap.mainOutput && (urn.effect === 'none' || urn.effect === 'any')) return false;
    return metadata.reads !== undefined || !output.urn.equivalentTo(mainArg.accepts);
  };
  return cap.outputs.filter(changesType).map((output) => ({ ...known, output, takes, set, unset }));
}

/** Conversions that take the same values, so that one test serves for all of them. */
export interface Readers {
  readonly accepts: MediaUrn;
  /** The formats that they are meant for, if that is less than `accepts` allows. */
  readonly reads: readonly string[] | undefined;
  /** They go from any bytes or text to mere text or JSON, as a checksum or a word count does. */
  readonly isVague: boolean;
  /** What they give depends on what they are given. */
  readonly isPatch: boolean;
  readonly conversions: Conversion[];
}

const BARE = /^media:(enc=utf-?8(;fmt=json)?)?$/;

/** Finds the conversions that may take a type, without a look at all the others. */
export class ConversionIndex {
  private readonly byTag = new Map<string, Readers[]>();

  constructor(conversions: readonly Conversion[]) {
    const groups = new Map<string, Readers>();
    for (const conversion of conversions) {
      const { cap, output, set, unset } = conversion;
      const { accepts } = cap.mainArg!;
      const reads = cap.metadata.reads?.split(' ');
      const isBare = [accepts, output.urn].every((type) => BARE.test(type.toString()));
      const isVague = isBare && !accepts.has('fmt') && !reads && set.length + unset.length === 0;
      const isPatch = output === cap.mainOutput && cap.urn.effect === 'patch';
      const key = [accepts.toString(), reads, isVague, isPatch].join('\n');
      if (!groups.has(key)) groups.set(key, { accepts, reads, isVague, isPatch, conversions: [] });
      groups.get(key)!.conversions.push(conversion);
    }
    const tagged = [...groups.values()].map((each) => [each, each.accepts.sureTags()] as const);
    const counts = new Map<string, number>();
    for (const tag of tagged.flatMap(([, tags]) => tags))
      counts.set(tag, (counts.get(tag) ?? 0) + 1);
    for (const [readers, tags] of tagged) {
      const [rarest = ''] = tags.sort((a, b) => counts.get(a)! - counts.get(b)!);
      if (!this.byTag.get(rarest)?.push(readers)) this.byTag.set(rarest, [readers]);
    }
  }

  /** All that take this type, and some that do not. */
  candidatesFor(type: MediaUrn): Readers[] {
    return ['', ...type.sureTags()].flatMap((tag) => this.byTag.get(tag) ?? []);
  }
}
