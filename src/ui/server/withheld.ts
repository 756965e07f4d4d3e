import { Failure } from '../../events/failure.js';
import { positionOf } from '../../events/position.js';
import { isPathIn } from '../../io/path-in.js';

/** A machine or a capdag.toml can include any file, and an error there quotes that file's words. */
const QUOTING = ['InvalidIncludedMachine', 'InvalidConfig'];

/** The failure as the page may have it: with no text of a file that the page may not open. */
export function withheldIfOutside(folder: string, failure: Failure): Failure {
  const { kind, at } = failure;
  if (!at || !QUOTING.includes(kind) || isPathIn(folder, at.source.name)) return failure;
  const { file, line } = positionOf(at);
  const message = `${file} has an error in line ${line}, and is hidden or outside the project`;
  return new Failure({ kind, message, hint: '`capdag check` in a terminal shows it' });
}
