import { CapUrn } from '../caps/cap-urn.js';
import { EXTENSIONS } from '../caps/extensions.js';
import type { Item } from '../values/item.js';
import { declareCap, type DeclaredCap } from './declare.js';
import { type ServedCap, withGatherer } from './gatherer.js';
import type { Call, CartridgeSpec, Consumer } from './spec.js';

export interface DeclaredPool {
  readonly name: string;
  readonly capacity: number;
  readonly caps: readonly DeclaredCap[];
  /** The pool belongs to one cap, and is not shared. */
  readonly own: boolean;
}

const ANYTHING = { type: 'bytes', as: 'item', streaming: false } as const;
const echo = (_: unknown, call: Call): Consumer<Item> => ({ item: (piece) => call.emit(piece) });
const swallow = (): Consumer<Item> => ({ item: () => undefined });

/** A cartridge as the runtime serves it. */
export class Cartridge {
  readonly caps: readonly ServedCap[];
  readonly pools: readonly DeclaredPool[];
  readonly identity: DeclaredCap;
  private readonly declared: readonly DeclaredCap[];

  constructor(readonly spec: CartridgeSpec) {
    const standard = (alias: string, out: string, start: typeof echo, urn: string): DeclaredCap =>
      declareCap(alias, { in: ANYTHING, out, start }, CapUrn.parse(urn));
    const selection = 'media:adapter-selection;fmt=json;record';
    this.identity = standard('identity', 'same', echo, 'cap:effect=none');
    const own = Object.entries(spec.caps).map(([alias, cap]) =>
      withGatherer(declareCap(alias, cap)),
    );
    this.declared = [this.identity, ...own];
    this.caps = [
      ...this.declared,
      standard('discard', 'void', swallow, 'cap:out=media:void'),
      standard('adapter-selection', selection, swallow, `cap:out="${selection}"`),
    ];
    this.pools = this.declarePools();
  }

  manifest(): object {
    const { name, version = '0.0.0', description = name } = this.spec;
    const shared = this.pools.filter((pool) => !pool.own && pool.name !== 'all');
    const bounded = this.pools.filter((pool) => pool.capacity > 0);
    return {
      name,
      version,
      description,
      channel: 'release',
      registry_url: null,
      capdag_extensions: EXTENSIONS,
      capdag_announces_starts: true,
      capdag_starts_slowly: this.spec.startsSlowly,
      cap_groups: [{ name: 'default', caps: this.declared.map(definitionOf) }],
      pool_declarations: {
        pools: Object.fromEntries(shared.map((pool) => [pool.name, urnsOf(pool)])),
        capacities: Object.fromEntries(bounded.map((pool) => [pool.name, pool.capacity])),
      },
    };
  }

  private declarePools(): DeclaredPool[] {
    const { all = 0, ...shared } = this.spec.pools ?? {};
    for (const { alias, handler } of this.caps) {
      if (handler.pool === undefined || Object.hasOwn(shared, handler.pool)) continue;
      throw new Error(`cap \`${alias}\` names the pool \`${handler.pool}\`, which \`pools\` lacks`);
    }
    const pools = Object.entries(shared).map(([name, capacity]) => {
      const caps = this.caps.filter((cap) => cap.handler.pool === name);
      return { name, capacity, caps, own: false };
    });
    const own = this.caps.map((cap) => {
      // A gatherer keeps to the limit itself, and needs many requests at hand.
      const capacity = cap.gatherer ? 0 : Math.ceil(cap.handler.concurrency ?? 0);
      return { name: cap.urn.toString(), capacity, caps: [cap], own: true };
    });
    const everything = { name: 'all', capacity: all, caps: this.caps, own: false };
    return [...own, ...pools.filter((pool) => pool.caps.length > 0), everything];
  }
}

export function urnsOf(pool: DeclaredPool): string[] {
  return pool.caps.map((cap) => cap.urn.toString());
}

function definitionOf(cap: DeclaredCap): object {
  const { alias, urn, input, outputs, args, handler } = cap;
  const main = input && {
    name: input.name,
    media_urn: input.type.toString(),
    required: true,
    sources: [{ stdin: input.type.toString() }],
    is_sequence: input.sequence,
    streaming: input.streaming,
  };
  const options = args.map((arg) => ({
    name: arg.name,
    media_urn: arg.urn.toString(),
    accepts: arg.accepts.toString(),
    required: arg.required,
    sources: [{ cli_flag: flagOf(arg.name) }],
    is_sequence: arg.sequence,
    streaming: false,
    default_value: arg.sequence ? undefined : arg.fallback,
    arg_description: arg.description,
    metadata: arg.suggested ? { suggested: true } : undefined,
  }));
  return {
    urn: urn.toString(),
    title: alias,
    aliases: [alias],
    cap_description: handler.description,
    metadata: {
      ...(handler.timeout === undefined
        ? { activity_timeout: 'none' }
        : { activity_timeout_secs: String(handler.timeout) }),
      ...(handler.resume === false && { resume: 'never' }),
      ...(handler.endsEarly === true && { ends: 'early' }),
      ...(handler.wiring === true && { wiring: 'wanted' }),
      ...(cap.wantsSource && { source: 'wanted' }),
      ...(cap.passesSources && { sources: 'passed' }),
      ...(handler.batch && { batch: String(handler.batch) }),
      ...((handler.batch ?? handler.remote) && { fusion: 'never' }),
      ...(handler.depends && { depends: JSON.stringify(handler.depends) }),
      ...(handler.version !== undefined && { code_version: handler.version }),
      ...handler.metadata,
    },
    args: main ? [main, ...options] : options,
    outputs: outputs.map((output) => ({
      name: output.name,
      media_urn: output.urn.toString(),
      output_description: output.description,
      optional: output.optional,
      carries: output.carriesInput ? 'input' : undefined,
      is_sequence: output.sequence,
      streaming: output.streaming,
    })),
  };
}

/** `--help` and `--version` are reserved. */
export function flagOf(name: string): string {
  return name === 'help' || name === 'version' ? `--arg-${name}` : `--${name}`;
}
