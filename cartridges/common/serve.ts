import { type CartridgeSpec, serve } from 'capdag/sdk';

/** A shorter run would gain nothing, and changing a V8 flag invalidates the code cache. */
const DELAY_MS = 50;

/**
 * Serves a cartridge, and lets V8's young heap reach its full size in one step. Left alone, it
 * doubles now and then, and memory seems to grow with the input. `--min-semi-space-size` would do
 * too, but any V8 flag at the start makes Node recompile its own modules, which doubles that start.
 */
export function serveBundled(cartridge: CartridgeSpec): void {
  setTimeout(() => {
    const { setFlagsFromString } = process.getBuiltinModule('node:v8');
    setFlagsFromString('--semi-space-growth-factor=16');
    // The code cache is written at the exit, and must be made under the flags of the next start.
    process.prependListener('exit', () => setFlagsFromString('--semi-space-growth-factor=2'));
  }, DELAY_MS).unref();
  serve(cartridge);
}
