import * as v from 'valibot';

import { CapUrn } from '../caps/cap-urn.js';
import { MediaUrn } from '../caps/media-urn.js';
import { count, readShape } from '../caps/shape.js';
import { sha256Of } from './hashes.js';

export const KINDS = ['caps', 'media', 'aliases'] as const;
export type DefinitionKind = (typeof KINDS)[number];

const versions = v.optional(v.record(v.string(), count), {});
const shape = v.object({ version: count, caps: versions, media: versions, aliases: versions });

export function indexPath(version: number | undefined): string {
  return `manifest/${version ?? 'latest'}.json`;
}

/** The folder with every version of one definition. */
export function definitionFolder(kind: DefinitionKind, key: string): string {
  return `${kind}/${sha256Of(key)}`;
}

export function definitionPath(kind: DefinitionKind, key: string, version: number): string {
  return `${definitionFolder(kind, key)}/${version}.json`;
}

/** A URN in canonical form, or an alias in lower case. Undefined for a malformed URN. */
export function canonical(kind: DefinitionKind, key: string): string | undefined {
  try {
    if (kind === 'aliases') return key.toLowerCase();
    return (kind === 'caps' ? CapUrn : MediaUrn).parse(key).toString();
  } catch {
    return undefined;
  }
}

/** A fabric's manifest: the version of each definition. */
export class FabricIndex {
  readonly json: v.InferOutput<typeof shape>;
  private readonly spellings = new Map<DefinitionKind, Map<string | undefined, string>>();

  constructor(json: unknown) {
    this.json = readShape(shape, json);
  }

  keys(kind: DefinitionKind): string[] {
    return Object.keys(this.json[kind]);
  }

  /** Where the definition with this canonical key is, however the fabric spells the key. */
  find(kind: DefinitionKind, wanted: string): { path: string; version: number } | undefined {
    const key = Object.hasOwn(this.json[kind], wanted) ? wanted : this.spelling(kind, wanted);
    if (key === undefined) return undefined;
    const version = this.json[kind][key]!;
    return { path: definitionPath(kind, key, version), version };
  }

  private spelling(kind: DefinitionKind, wanted: string): string | undefined {
    const known =
      this.spellings.get(kind) ??
      new Map(this.keys(kind).map((key) => [canonical(kind, key), key]));
    this.spellings.set(kind, known);
    return known.get(wanted);
  }
}
