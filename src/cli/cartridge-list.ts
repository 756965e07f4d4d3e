import { basename, dirname } from 'node:path';

import { type Manifest, parseManifest } from '../caps/manifest.js';
import { printable } from '../events/escape.js';
import { BUILT_INS } from '../plan/builtins.js';
import { lockPathOf, readConfig } from '../project/config.js';
import { noRegistry } from '../project/registry/settings.js';
import { readInstall } from '../registry/installs.js';
import { everyInstall } from '../registry/install-paths.js';
import { LockFile, type Pins } from '../registry/lock.js';
import { table } from '../report/table.js';
import type { CommandContext } from './commands/actions.js';
import type { CapFlags } from '../command-line/flags.js';
import { withHost } from './with-host.js';

interface CartridgeRow {
  readonly name: string;
  readonly version: string;
  readonly channel: string;
  /** The URL of its registry, `dev`, or `damaged`. */
  readonly from: string;
  readonly pinned: boolean;
  readonly caps: readonly string[];
  readonly folder?: string;
}

/** `capdag cartridge list`: a line for each, or with `--json` an array. */
export async function list(
  context: CommandContext<CapFlags & { available?: true }>,
): Promise<void> {
  const { flags, stdout, printer } = context;
  const path = lockPathOf(await readConfig(flags.config, '.'));
  const pins: Pins | undefined = path === undefined ? undefined : new LockFile(path).pins;
  const found = flags.available ? await available(context) : everyInstall().map(installed);
  const rows = found.map((row): CartridgeRow => {
    const pin = row.from === 'dev' ? undefined : pins?.get(row.name);
    return { ...row, pinned: pin?.version === row.version && pin.channel === row.channel };
  });
  if (flags.json) return void stdout.write(printable(rows));
  if (rows.length === 0)
    printer.print(`No cartridge is ${flags.available ? 'listed' : 'installed'}.`);
  const cells = rows.map(({ name, version, channel, from, pinned, caps }) => {
    return [name, version + (pinned ? ' (pinned)' : ''), channel, from, caps.join(' ')];
  });
  for (const line of table(cells)) stdout.write(`${line}\n`);
}

function installed(folder: string): Omit<CartridgeRow, 'pinned'> {
  const [name, version] = [basename(dirname(folder)), basename(folder)];
  const place = { name, version, channel: basename(dirname(dirname(folder))), folder };
  try {
    const { registry_url: url, manifest } = readInstall(folder);
    return { ...place, from: url ?? 'dev', caps: manifest ? capsOf(parseManifest(manifest)) : [] };
  } catch {
    return { ...place, from: 'damaged', caps: [] };
  }
}

async function available(
  context: CommandContext<CapFlags>,
): Promise<Omit<CartridgeRow, 'pinned'>[]> {
  const rows: Omit<CartridgeRow, 'pinned'>[] = [];
  await withHost(context, async (host) => {
    const registry = (await host.registry())?.registry;
    if (registry === undefined) throw noRegistry();
    const { url, channel } = registry.settings;
    for (const { name, version, manifest } of (await registry.listing()).latest) {
      rows.push({ name, version, channel, from: url.name, caps: capsOf(manifest) });
    }
  });
  return rows;
}

function capsOf({ caps }: Manifest): string[] {
  return caps.flatMap(({ aliases }) => aliases).filter((alias) => !BUILT_INS.has(alias));
}
