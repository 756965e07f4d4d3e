import { resolve } from 'node:path';

import type { TomlTable } from '../project/toml-table.js';
import { BROKER_FILE_KEYS, GROUP_KEYS } from './deploy-keys.js';

interface Common {
  readonly name: string;
  /** Where it is, as messages give it: never with a password. */
  readonly address: string;
  /** Step names, cap aliases and globs. */
  readonly nodes: readonly string[];
  /** Where `launch` starts it. */
  readonly ssh: string | undefined;
  readonly workdir: string | undefined;
  readonly table: TomlTable;
}

/** One host, which listens on a port. */
export interface FixedGroup extends Common {
  readonly kind: 'fixed';
  readonly host: string;
  readonly port: number;
}

/** Any number of workers behind a broker. */
export interface FleetGroup extends Common {
  readonly kind: 'fleet';
  readonly broker: URL;
  /** Paths of the files that authenticate to the broker. */
  readonly files: Readonly<Partial<Record<BrokerFile, string>>>;
}

export type Group = FixedGroup | FleetGroup;

export type BrokerFile = keyof typeof BROKER_FILE_KEYS;
const BROKER_FILES = Object.keys(BROKER_FILE_KEYS) as BrokerFile[];

/** Reads `[groups]`, in the file's order. Paths are relative to `folder`. */
export function readGroups(groups: TomlTable, folder: string): Group[] {
  // JavaScript orders numeric keys first, but the file's order matters: its first group drives.
  const written = (name: string): number => groups.spanOf(name)?.start ?? 0;
  const names = groups.keys;
  if (names.some((name) => /^\d+$/.test(name))) names.sort((a, b) => written(a) - written(b));
  const all = names.map((name) => readGroup(name, groups.table(name), folder));
  for (const group of all) {
    const first = all.find(({ address }) => address === group.address) as Group;
    if (group.kind !== 'fixed' || first === group) continue;
    group.table.refuse('endpoint', `is that of the group ${first.name} too`, 'give each a port');
  }
  return all;
}

function readGroup(name: string, table: TomlTable, folder: string): Group {
  const { endpoint, broker, nodes = [], ssh, workdir, ...paths } = table.read(GROUP_KEYS);
  const common = { name, nodes, ssh, workdir, table };
  const stray = BROKER_FILES.find((key) => broker === undefined && paths[key] !== undefined);
  if (stray) table.refuse(stray, 'is not a known key without `broker`');
  if (endpoint !== undefined && broker !== undefined) {
    table.refuse('broker', 'cannot be set beside `endpoint`', 'remove one of them');
  }
  if (endpoint !== undefined) return { ...common, ...readEndpoint(endpoint, table) };
  if (broker !== undefined) return { ...common, ...readBroker(broker, paths, table, folder) };
  const hint = 'add endpoint = "HOST:PORT", or broker = "nats://HOST:PORT"';
  return table.refuse(undefined, 'does not say where it is', hint);
}

function readEndpoint(address: string, table: TomlTable): Omit<FixedGroup, Shared> {
  const [, bracketed, plain, digits] = /^(?:\[([^\]\s]+)\]|([\w.-]+)):(\d+)$/.exec(address) ?? [];
  const [host, port] = [bracketed ?? plain, Number(digits)];
  if (host !== undefined && port > 0 && port < 65536) return { kind: 'fixed', address, host, port };
  const hint = 'a port is from 1 to 65535, and an IPv6 address goes in brackets: "[::1]:7000"';
  return table.refuse('endpoint', 'must be "HOST:PORT"', hint);
}

function readBroker(
  written: string,
  paths: Readonly<Record<BrokerFile, string | undefined>>,
  table: TomlTable,
  folder: string,
): Omit<FleetGroup, Shared> {
  const broker = URL.canParse(written) ? new URL(written) : undefined;
  if (!broker?.host || !['nats:', 'tls:'].includes(broker.protocol)) {
    table.refuse('broker', 'must be "nats://HOST:PORT" or "tls://HOST:PORT"');
  }
  const files: Partial<Record<BrokerFile, string>> = {};
  for (const key of BROKER_FILES) {
    const path = paths[key];
    if (path !== undefined) files[key] = resolve(folder, path);
  }
  if ((files.tls_cert === undefined) !== (files.tls_key === undefined)) {
    table.refuse(undefined, 'needs both of `tls_cert` and `tls_key`, or neither');
  }
  return { kind: 'fleet', address: `${broker.protocol}//${broker.host}`, broker, files };
}

type Shared = Exclude<keyof Common, 'address'>;

/** How messages name a group. */
export function titleOf({ name, address }: Group): string {
  return `the group ${name} at ${address}`;
}
