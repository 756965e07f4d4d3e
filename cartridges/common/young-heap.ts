/** A shorter run would gain nothing, and changing a V8 flag invalidates the code cache. */
const DELAY_MS = 50;

/**
 * Lets the young heap reach its full size in one step. Left alone, V8 doubles it now and then, and
 * memory seems to grow with the input. `--min-semi-space-size` would do too, but any such option
 * makes Node compile its own modules anew, which takes as long as its whole start.
 */
export function growYoungHeap(): void {
  setTimeout(() => {
    process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=16');
  }, DELAY_MS).unref();
}
