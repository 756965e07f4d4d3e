import { join } from 'node:path';

import { usage } from '../events/failure.js';
import { CAPTURE_FILES, captureFolder, earlierCaptures } from '../execute/capture.js';
import { pathsIn } from '../io/inputs/input.js';
import { statIfExists } from '../io/paths.js';
import { InputFiles } from '../io/results/input-files.js';
import type { Prepared } from './prepare.js';

/**
 * What earlier runs have left in a `--keep-intermediates` folder, which could pass for this run's.
 * A file that the run reads stays, and a run that would write over one is refused.
 */
export function staleCaptures(root: string, { plan, inputs, alsoRead }: Prepared): string[] {
  const read = new InputFiles([pathsIn(inputs), alsoRead]);
  const inputIn = (folder: string): string | undefined =>
    CAPTURE_FILES.map((name) => join(folder, name)).find((path) => {
      const existing = statIfExists(path);
      return existing && read.includes(existing);
    });
  for (const unit of plan.root.units) {
    const path = unit.kind === 'capture' && inputIn(captureFolder(root, unit.read.node));
    if (path)
      throw usage(`${path} is an input of this run`, 'give --keep-intermediates another folder');
  }
  return statIfExists(root)?.isDirectory()
    ? earlierCaptures(root).filter((folder) => !inputIn(folder))
    : [];
}
