import * as v from 'valibot';
import { CapUrn } from './cap-urn.js';
import type { Cap } from './cap.js';
import { parseCap } from './definition.js';
import { DefinitionError, UrnError } from './errors.js';
import { count, optionalText, readShape, repeated, titled, within } from './shape.js';

/** A limit on how many requests for these caps run at once. */
interface PoolDefinition {
  readonly name: string;
  /** 0 is unlimited. */
  readonly capacity: number;
  /** Canonical URNs. */
  readonly caps: readonly string[];
}

/** What a cartridge says about itself. */
export interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  readonly channel: 'release' | 'nightly';
  /** Null for a development build. */
  readonly registryUrl: string | null;
  readonly caps: readonly Cap[];
  /** One per cap, named by its canonical URN; then the shared ones; then `all`. */
  readonly pools: readonly PoolDefinition[];
  /** The JSON that the manifest was parsed from. */
  readonly definition: unknown;
}

const MAX_DEPTH = 256;

const poolsShape = v.object({
  pools: v.nullish(v.record(v.string(), v.array(v.string())), {}),
  capacities: v.nullish(v.record(v.string(), count), {}),
});

const manifestShape = v.object({
  name: v.string(),
  version: v.string(),
  description: v.string(),
  channel: v.picklist(['release', 'nightly']),
  registry_url: v.nullable(v.string()),
  cap_groups: v.array(
    v.object({
      name: v.string(),
      caps: v.array(v.unknown()),
      adapter_urns: v.nullish(v.array(v.string())),
    }),
  ),
  author: optionalText,
  page_url: optionalText,
  pool_declarations: v.nullish(poolsShape, {}),
});

/** Reads a manifest. Throws a `DefinitionError` if any cap or pool breaks a rule. */
export function parseManifest(definition: unknown): Manifest {
  return within(titled('manifest', definition, 'name'), () => {
    checkDepth(definition);
    const json = readShape(manifestShape, definition);
    const caps = json.cap_groups.flatMap((group) => group.caps.map(parseCap));
    const urns = new Set(caps.map((cap) => cap.urn.toString()));
    if (!urns.has('cap:effect=none')) refuse('it lacks the identity cap, `cap:effect=none`');
    const pools = within('`pool_declarations`', () => readPools(json.pool_declarations, urns));
    const { name, version, description, channel, registry_url: registryUrl } = json;
    return { name, version, description, channel, registryUrl, caps, pools, definition };
  });
}

export function aliasesIn({ caps }: Manifest): string[] {
  return caps.flatMap(({ aliases }) => aliases);
}

function checkDepth(json: unknown, depth = 0): void {
  if (typeof json !== 'object' || json === null) return;
  if (depth >= MAX_DEPTH) refuse(`it is nested more than ${MAX_DEPTH} levels deep`);
  for (const inner of Object.values(json)) checkDepth(inner, depth + 1);
}

function readPools(
  json: v.InferOutput<typeof poolsShape>,
  urns: ReadonlySet<string>,
): PoolDefinition[] {
  const members = new Map([...urns].map((urn) => [urn, [urn]]));
  for (const [name, listed] of Object.entries(json.pools)) {
    if (name === 'all' || asCapUrn(name)) refuse(`a shared pool cannot be called \`${name}\``);
    if (listed.length === 0) refuse(`pool \`${name}\` has no member`);
    const caps = listed.map((text) => asCapUrn(text) ?? text);
    const unknown = caps.find((urn) => !urns.has(urn));
    if (unknown !== undefined) refuse(`pool \`${name}\` lists \`${unknown}\`, not a cap of it`);
    const twice = repeated(caps);
    if (twice !== undefined) refuse(`pool \`${name}\` lists \`${twice}\` twice`);
    members.set(name, caps);
  }
  members.set('all', [...urns]);
  const capacities = new Map<string, number>();
  for (const [key, capacity] of Object.entries(json.capacities)) {
    const name = asCapUrn(key) ?? key;
    if (!members.has(name))
      refuse(`\`capacities\` names \`${key}\`, which is no pool or cap of it`);
    if (capacities.has(name)) refuse(`\`capacities\` names \`${name}\` twice`);
    capacities.set(name, capacity);
  }
  return [...members].map(([name, caps]) => ({ name, capacity: capacities.get(name) ?? 0, caps }));
}

function asCapUrn(text: string): string | undefined {
  try {
    return CapUrn.parse(text).toString();
  } catch (error) {
    if (error instanceof UrnError) return undefined;
    throw error;
  }
}

function refuse(message: string): never {
  throw new DefinitionError(message);
}
