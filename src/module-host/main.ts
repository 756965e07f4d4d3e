import { Cartridge } from '../sdk/cartridge.js';
import { failureOf, usersLine } from '../sdk/errors.js';
import { serve } from '../sdk/serve.js';
import { cartridgeOf } from './exports.js';
import type { Greeting } from './greeting.js';
import { load } from './load.js';

/* `module-host FILE [--greet] [--reads-files]` serves the exports of a module as a cartridge. */

const [path = '', ...words] = process.argv.splice(2);
const greets = words[0] === '--greet';
const write = process.stdout.write.bind(process.stdout);

serve(
  async () => {
    try {
      const { exports, files } = await load(path);
      const spec = cartridgeOf(path, exports);
      if (greets) await greet({ manifest: new Cartridge(spec).manifest(), files });
      return spec;
    } catch (thrown) {
      if (!greets) throw thrown;
      const { message, hint = hintFor(thrown) } = failureOf(thrown);
      const isReported = thrown instanceof SyntaxError;
      const place = thrown instanceof Error ? usersLine(thrown) : undefined;
      await greet({ failure: { message, hint, place, isReported } });
      return die(thrown, isReported);
    }
  },
  words.slice(Number(greets)),
);

function hintFor(thrown: unknown): string | undefined {
  const { code, message = '' } = (thrown ?? {}) as { code?: string; message?: string };
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION') {
    return 'a module is a .js, .mjs, .cjs, .ts, .mts or .py file; make any other program a command';
  }
  const isPackage = code === 'ERR_MODULE_NOT_FOUND' && message.startsWith('Cannot find package');
  return isPackage ? 'install it beside the module, with `npm install`' : undefined;
}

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
