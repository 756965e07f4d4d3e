import * as v from 'valibot';

import type { Manifest } from '../caps/manifest.js';
import { type MediaDefinition, parseMediaDefinition } from '../caps/media.js';
import { MediaUrn } from '../caps/media-urn.js';
import { ownValue } from './documents.js';
import type { Fabric } from './fabric.js';
import { canonical } from './fabric-index.js';

export const mediaTypesShape = v.object({
  /** The definitions of the types of the cartridge's arguments. */
  definitions: v.array(v.unknown()),
  /** The fabric's types that have an `ext` tag, by its value. */
  by_extension: v.record(v.string(), v.string()),
});

/** The fabric's definitions of a cartridge's types. An install stores them, for offline use. */
export class MediaTypes {
  readonly definitions: readonly MediaDefinition[];

  constructor(readonly json: v.InferOutput<typeof mediaTypesShape>) {
    this.definitions = json.definitions.map(parseMediaDefinition);
  }

  static async gather({ caps }: Manifest, fabric: Fabric): Promise<MediaTypes> {
    const args = caps.flatMap((cap) => cap.args);
    const urns = args.flatMap(({ urn, accepts }) => [urn, accepts]).filter(({ isTop }) => !isTop);
    const definitions = (await fabric.media(urns)).map(({ definition }) => definition);
    const byExtension = typesByExtension((await fabric.index()).keys('media'));
    return new MediaTypes({ definitions, by_extension: byExtension });
  }
}

/** Where several types have one `ext`, it gets what they have in common. */
function typesByExtension(keys: readonly string[]): Record<string, string> {
  const types = new Map<string, MediaUrn>();
  for (const key of keys.filter((each) => each.includes('ext='))) {
    const type = MediaUrn.parse(canonical('media', key) ?? 'media:');
    const extension = type.value('ext');
    if (extension) types.set(extension, types.get(extension)?.join(type) ?? type);
  }
  return Object.fromEntries([...types].map(([extension, type]) => [extension, type.toString()]));
}

/** The type of a file with this extension. `known` is what it would be without a fabric. */
export function fileTypeAmong(
  all: readonly MediaTypes[],
  extension: string,
  known: MediaUrn | undefined,
): MediaUrn | undefined {
  const claims = all
    .flatMap(({ definitions }) => definitions)
    .filter(({ urn }) => urn.has('ext'))
    .filter(({ extensions }) => extensions.some((each) => each.toLowerCase() === extension));
  if (claims.length > 0) {
    const defined = claims.map(({ urn }) => urn).reduce((common, urn) => common.join(urn));
    return (known && defined.meet(known)) ?? defined;
  }
  const [tagged] = all.flatMap(({ json }) => ownValue(json.by_extension, extension) ?? []);
  return known ?? (tagged === undefined ? undefined : MediaUrn.parse(tagged));
}
