import { Cartridge } from '../sdk/cartridge.js';
import { failureOf, usersLine } from '../sdk/errors.js';
import * as sdk from '../sdk/index.js';
import type { CartridgeSpec } from '../sdk/spec.js';
import { cartridgeOf } from './exports.js';
import { type FilesUsed, type Greeting, isPython, type LoadFailure } from './greeting.js';
import { load } from './load.js';

/*
 * `module-host FILE [PYTHON] [--greet] [--reads-files]` serves the functions of a module as a
 * cartridge. A Python file is followed by its interpreter.
 */

const [path = '', ...words] = process.argv.splice(2);
const python = isPython(path) ? words.shift() : undefined;
const greets = words[0] === '--greet';
const write = process.stdout.write.bind(process.stdout);

// `capdag/sdk` gives a module this copy: see scripts/build.js.
Object.defineProperty(globalThis, Symbol.for(`capdag/sdk in ${import.meta.dirname}`), {
  value: sdk,
});

sdk.serve(
  async () => {
    try {
      const { spec, files } = await loadModule();
      if (greets) await greet({ manifest: new Cartridge(spec).manifest(), files });
      sdk.tuneV8();
      return spec;
    } catch (thrown) {
      if (!greets) throw thrown;
      const { message, hint = hintFor(thrown) } = failureOf(thrown);
      const isReported = thrown instanceof SyntaxError;
      const { place = thrown instanceof Error ? usersLine(thrown) : undefined } = Object(
        thrown,
      ) as Partial<LoadFailure>;
      await greet({ failure: { message, hint, place, isReported } });
      return die(thrown, isReported);
    }
  },
  words.slice(Number(greets)),
);

async function loadModule(): Promise<{ spec: CartridgeSpec; files: FilesUsed }> {
  if (python !== undefined) return (await import('./python/load.js')).loadPython(path, python);
  const { exports, files } = await load(path);
  return { spec: cartridgeOf(path, exports), files };
}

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
