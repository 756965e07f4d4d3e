import { rmSync } from 'node:fs';

import { cacheFolder, resultsFolder } from '../io/home.js';
import { readConfig } from '../project/config.js';
import { refresh as fetchAgain } from '../project/registry/refresh.js';
import { fabricSettings } from '../project/registry/settings.js';
import { Notes } from '../report/notes.js';
import { counted } from '../report/words.js';
import type { Errand } from './commands/assign.js';

/** `capdag cache clear`. */
export function clear({ flags, voice }: Errand<{ results?: true }>): void {
  const options = { recursive: true, force: true, maxRetries: 3 };
  rmSync(cacheFolder(), options);
  voice.say('Emptied the cache of registries and fabrics. Installed cartridges stay.');
  if (!flags.results) return;
  rmSync(resultsFolder(), options);
  voice.say('Removed the results that --resume had kept.');
}

/** `capdag cache refresh`. */
export async function refresh({ flags, voice }: Errand<{ config?: string }>): Promise<void> {
  const settings = fabricSettings(await readConfig(flags.config, '.'), flags.fabric);
  if (settings === undefined) return voice.say('No registry is set, so there is nothing to fetch.');
  const notes = new Notes(voice);
  const { version, definitions } = await fetchAgain(settings, flags.offline === true, (event) =>
    notes.read(event),
  );
  const renewed = counted(definitions, 'cached definition');
  voice.say(`Fetched version ${version} of ${settings.fabric.name}, and ${renewed}.`);
}
