import { rmSync } from 'node:fs';

import { cacheFolder, resultsFolder } from '../io/home.js';
import { readConfig } from '../project/config.js';
import { refresh as fetchAgain } from '../project/registry/refresh.js';
import { fabricSettings } from '../project/registry/settings.js';
import { counted } from '../report/format.js';
import { printNote } from '../report/notes.js';
import type { CommandContext } from './commands/actions.js';

/** `capdag cache clear`. */
export function clear({ flags, printer }: CommandContext<{ results?: true }>): void {
  const options = { recursive: true, force: true, maxRetries: 3 };
  rmSync(cacheFolder(), options);
  printer.print('Emptied the cache of registries and fabrics. Installed cartridges stay.');
  if (!flags.results) return;
  rmSync(resultsFolder(), options);
  printer.print('Removed the results that --resume had stored.');
}

/** `capdag cache refresh`. */
export async function refresh({
  flags,
  printer,
}: CommandContext<{ config?: string }>): Promise<void> {
  const settings = fabricSettings(await readConfig(flags.config, '.'), flags.fabric);
  if (settings === undefined)
    return printer.print('No registry is set, so there is nothing to fetch.');

  const { version, definitions } = await fetchAgain(settings, flags.offline === true, (event) =>
    printNote(event, printer),
  );
  const renewed = counted(definitions, 'cached definition');
  printer.print(`Fetched version ${version} of ${settings.fabric.name}, and ${renewed}.`);
}
