import { cap, CapError } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { addressOf } from './address.js';

const MAX_SECONDS = 24 * 3600;

export const fetch = cap<string, { timeout: number; encoding?: string }>({
  description: 'Gives the body of an http or https URL. Any status but 2xx fails.',
  out: { type: 'bytes', streaming: true },
  args: {
    timeout: { default: 30, description: 'Seconds for which a server may be silent.' },
    encoding: { description: 'For steps that read text, in place of the declared charset.' },
  },
  concurrency: 16,
  resume: false,
  wiring: true,
  async run(text, { timeout, encoding }, call) {
    if (!(timeout > 0 && timeout <= MAX_SECONDS)) {
      throw badArgument('timeout', `must be above 0 and at most ${MAX_SECONDS}, not ${timeout}`);
    }
    const address = addressOf(text);
    if (call.network === 'offline') {
      const message = `cannot fetch ${address.shown}: the run is offline`;
      const hint = 'run it without --offline';
      throw new CapError(message, { class: 'user', code: 'NETWORK_POLICY', hint });
    }
    const { download } = await import('./download.js');
    const readAs = call.wiring?.readAs ?? 'bytes';
    const wanted = readAs === 'bytes' ? undefined : { encoding, alsoBytes: readAs === 'both' };
    return download(address, timeout, wanted, call.signal);
  },
});
