import { type CartridgeSpec, serve, tuneV8 } from 'capdag/sdk';

/**
 * Serves a cartridge, and lets V8's young heap reach its full size in one step. Left alone, it
 * doubles now and then, and memory seems to grow with the input.
 */
export function serveBundled(cartridge: CartridgeSpec): void {
  tuneV8(['--semi-space-growth-factor=16', '--semi-space-growth-factor=2']);
  serve(cartridge);
}
