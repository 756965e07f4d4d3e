import { cap, CapError, type Item, secretNames } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { type RequestArguments, RequestTemplate } from './request.js';

const DEFAULT_SECONDS = 30;
const MAX_SECONDS = 24 * 3600;

export const fetch = cap<Item, RequestArguments & { timeout?: number; encoding?: string }>({
  description: 'Gives the body of an http or https URL. Any status but 2xx fails.',
  in: { type: 'bytes', as: 'item' },
  out: { type: 'bytes', streaming: true },
  args: {
    url: { description: 'The URL, with {value.FIELD} or {env.NAME}. The default is the input.' },
    method: { default: 'GET', description: 'With url, POST, PUT and PATCH send the input.' },
    headers: { type: 'json', description: 'An object, with the same placeholders as url.' },
    timeout: {
      type: 'number',
      description: `Seconds for which a server may be silent. The default is ${DEFAULT_SECONDS}.`,
    },
    encoding: { description: 'For steps that read text, in place of the declared charset.' },
  },
  concurrency: 16,
  // With slow answers, 16 at once would not reach the rate that was asked for.
  metadata: { concurrency: 'unless rated' },
  resume: false,
  wiring: true,
  async run(input, args, call) {
    const { timeout, encoding } = args;
    if (timeout !== undefined && !(timeout > 0 && timeout <= MAX_SECONDS)) {
      throw badArgument('timeout', `must be above 0 and at most ${MAX_SECONDS}, not ${timeout}`);
    }
    const { constants = [], extension = 'bin', readAs = 'bytes' } = call.wiring ?? {};
    const template = new RequestTemplate(args, constants, secretNames());
    const request = template.requestFor(input, extension);
    if (call.network === 'offline') {
      const message = `cannot fetch ${request.shown}: the run is offline`;
      const hint = 'run it without --offline';
      throw new CapError(message, { class: 'user', code: 'NETWORK_POLICY', hint });
    }
    const { download } = await import('./download.js');
    const wanted = readAs === 'bytes' ? undefined : { encoding, alsoBytes: readAs === 'both' };
    return download(request, timeout ?? call.timeout ?? DEFAULT_SECONDS, wanted, call);
  },
});
