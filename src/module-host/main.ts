import { Cartridge } from '../sdk/cartridge.js';
import { failureOf, usersLine } from '../sdk/errors.js';
import { serve } from '../sdk/serve.js';
import { cartridgeOf } from './exports.js';
import type { Greeting } from './greeting.js';
import { load } from './load.js';

/* `module-host FILE [--greet]` serves the exports of a module as a cartridge. */

const [path = '', greets] = process.argv.splice(2);
const write = process.stdout.write.bind(process.stdout);

serve(async () => {
  try {
    const { exports, files } = await load(path);
    const spec = cartridgeOf(path, exports);
    if (greets) await greet({ manifest: new Cartridge(spec).manifest(), loaded: files });
    return spec;
  } catch (thrown) {
    if (!greets) throw thrown;
    const { message, hint } = failureOf(thrown);
    const isReported = thrown instanceof SyntaxError;
    const place = thrown instanceof Error ? usersLine(thrown) : undefined;
    await greet({ failure: { message, hint, place, isReported } });
    return die(thrown, isReported);
  }
});

function greet(greeting: Greeting): Promise<unknown> {
  return new Promise((written) => write(`${JSON.stringify(greeting)}\n`, written));
}

/** Node reports a rejection that nothing handles before the next turn, and exits. */
function die(thrown: unknown, withReport: boolean): Promise<never> {
  process.removeAllListeners('uncaughtException').removeAllListeners('unhandledRejection');
  // eslint-disable-next-line @typescript-eslint/no-floating-promises -- it must go unhandled
  if (withReport) Promise.reject(thrown as Error);
  return new Promise(() => setImmediate(() => process.exit(1)));
}
