import { basename, dirname } from 'node:path';

import { escapeControls } from '../events/escape.js';
import { Failure } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';
import { Reaper } from '../process/reaper.js';
import { lockPathOf, readConfig } from '../project/config.js';
import { installCartridge, nameAndVersion } from '../project/registry/cartridges.js';
import { noRegistry } from '../project/registry/settings.js';
import { uninstall } from '../registry/installs.js';
import { everyInstall } from '../registry/install-paths.js';
import { LockFile } from '../registry/lock.js';
import type { CommandContext } from './commands/actions.js';
import type { CapFlags } from '../command-line/flags.js';
import { withHost } from './with-host.js';

/** `capdag cartridge install`. Stdout gets the folder of each. */
export function install(context: CommandContext<CapFlags & { update?: true }>): Promise<void> {
  const { words, flags, stdout, printer } = context;
  return withHost(context, async (host) => {
    const source = await host.registry();
    if (source === undefined) throw noRegistry();
    if (words.length === 0) source.pins.requireLockIfFrozen();
    const names = words.length > 0 ? words : source.pins.names;
    if (names.length === 0)
      printer.print('No capdag.lock here pins a cartridge, so none is installed.');
    for (const word of names) {
      const { name, version, folder } = await installCartridge(source, word, flags.update === true);
      printer.print(`${name} ${version} is installed${source.pins.of(name) ? ' and pinned' : ''}.`);
      stdout.write(`${escapeControls(folder)}\n`);
    }
  });
}

/** `capdag cartridge remove`. Nothing is removed if any name is unknown. */
export async function remove(context: CommandContext<CapFlags & { unpin?: true }>): Promise<void> {
  const { words, flags, printer } = context;
  const path = flags.unpin && lockPathOf(await readConfig(flags.config, '.'));
  const lock = path ? new LockFile(path) : undefined;
  const installs = everyInstall().map((folder) => {
    return { folder, name: basename(dirname(folder)), version: basename(folder) };
  });
  const pins = [...(lock?.pins ?? [])].map(([name, { version }]) => ({ name, version }));
  const isNamed = (word: string, each: { name: string; version: string }): boolean => {
    const [name, version = each.version] = nameAndVersion(word);
    return each.name === name && each.version === version;
  };
  const stray = words.find((word) => ![...installs, ...pins].some((each) => isNamed(word, each)));
  if (stray !== undefined) {
    const names = installs
      .map(({ name }) => name)
      .filter((name) => name !== nameAndVersion(stray)[0]);
    const hint = didYouMean(stray, names, '`capdag cartridge list` shows what is');
    throw new Failure({ kind: 'CartridgeNotFound', message: `${stray} is not installed`, hint });
  }
  const named = <T extends { name: string; version: string }>(all: T[]): T[] =>
    all.filter((each) => words.some((word) => isNamed(word, each)));
  for (const { folder, name, version } of named(installs)) {
    uninstall(folder);
    printer.print(`Removed ${name} ${version} from ${dirname(dirname(folder))}.`);
  }
  const reaper = new Reaper();
  try {
    for (const { name } of named(pins)) {
      await lock?.update(reaper, (current) => current.delete(name));
      printer.print(`Took ${name} out of ${lock?.path}.`);
    }
  } finally {
    reaper.close();
  }
}
