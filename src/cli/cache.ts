import { rmSync } from 'node:fs';

import { resultsFolder } from '../io/home.js';
import type { Voice } from '../report/voice.js';

/** `capdag cache clear`. */
export function clear({ results }: { readonly results?: true }, voice: Voice): void {
  if (!results)
    return voice.say('Nothing is cached. With --results, what --resume keeps goes too.');
  rmSync(resultsFolder(), { recursive: true, force: true, maxRetries: 3 });
  voice.say('Removed the results that --resume had kept.');
}
