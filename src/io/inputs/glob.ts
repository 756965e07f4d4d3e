import picomatch from 'picomatch';

import { usage } from '../../events/failure.js';
import { lookAt } from '../paths.js';
import { listFolder, type ListingRules } from './folder.js';
import type { Part } from './input.js';

const OPTIONS = { flags: 's', nonegate: true, noextglob: true, posix: true, dot: true };

/** The files that a glob matches. `magic` is the offset of its first special character. */
export async function expandGlob(glob: string, magic: number, rules: ListingRules): Promise<Part> {
  const root = glob.slice(0, glob.lastIndexOf('/', magic) + 1);
  // picomatch would read these as a regular expression does; a shell takes them as they are.
  const pattern = glob.slice(root.length).replace(/(?<!\\)[()|"]/g, '\\$&');
  const steps = pattern.split('/');
  const anyDepth = steps.findIndex((step) => step.includes('**') || /\{[^}]*$/.test(step));
  const folders = steps
    .slice(0, anyDepth < 0 ? -1 : anyDepth)
    .map((step) => picomatch(step || '*', OPTIONS));
  const enters = (folder: string): boolean =>
    folder.split('/').every((step, depth) => folders[depth]?.(step) ?? anyDepth >= 0);
  const matches = picomatch(pattern, OPTIONS);
  const part = lookAt(root || '.')?.isDirectory()
    ? await listFolder(root, { enters, takes: (name) => matches(name) }, rules)
    : undefined;
  if (part === undefined || part.files.length === 0) throw usage(`no file matches ${glob}`);
  return part;
}
