import { linkSync, mkdtempSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';

import type { Call } from 'capdag/sdk';

/**
 * Keeps the `{output}` of a live source from being lost, since it cannot be made again. The file is
 * passed on only at the end, when its header is final, but then even if the program has failed.
 */
export async function passRecording(
  file: string,
  name: string,
  call: Call,
  finished: Promise<void>,
  pass: () => Promise<void>,
): Promise<void> {
  const hasBytes = (): boolean => !!statSync(file, { throwIfNoEntry: false })?.size;
  const keep = (): void => {
    call.signal.removeEventListener('abort', keep);
    // A cancelled call can send nothing more, not even a log.
    if (hasBytes()) process.stderr.write(`note: ${keepAside(file, name)}\n`);
  };
  call.signal.addEventListener('abort', keep);
  try {
    await finished.catch(async (thrown) => {
      if (call.signal.aborted || !hasBytes()) throw thrown;
      // A retry discards what is passed on, and the failure may overtake it behind a slow reader.
      keep();
      await pass();
      throw thrown;
    });
    await pass();
  } finally {
    call.signal.removeEventListener('abort', keep);
  }
}

/** A hard link outlives the scratch folder, and still gets what the program writes as it ends. */
function keepAside(file: string, name: string): string {
  try {
    const kept = join(mkdtempSync(join(tmpdir(), 'recording-')), `${name}${extname(file)}.partial`);
    linkSync(file, kept);
    return `what ${name} had recorded is kept as ${kept}`;
  } catch (thrown) {
    return `what ${name} had recorded cannot be kept: ${(thrown as Error).message}`;
  }
}
