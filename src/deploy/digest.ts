import type { Cap } from '../caps/cap.js';
import { type Code, MAY_SEE_NAMES } from '../execute/resume/code.js';
import type { CodeDigests } from '../execute/resume/fingerprints.js';
import { type ChangeCheck, FolderStamp, Stamp } from '../execute/resume/stamp.js';
import { statIfExists } from '../io/paths.js';
import type { CartridgeProvider } from '../project/provider.js';

/**
 * Describes a cap's code to a driver that has no copy of it: a digest, and the words from which
 * `Fingerprints` learns what else the results depend on.
 *
 * `args` come from the driver. A file that only they name is never read, and counts by its size and
 * time.
 */
export async function codeTextOf(
  provider: CartridgeProvider,
  cap: Cap,
  args: Readonly<Record<string, string>>,
  digests: CodeDigests,
): Promise<string> {
  const code = await provider.codeOf(cap, {});
  const { text } = code;
  const pathsOf = ({ files, folders = [] }: Code): string[] => [...files, ...folders];
  const withArgs = Object.keys(args).length > 0 ? pathsOf(await provider.codeOf(cap, args)) : [];
  const named = withArgs.filter((path) => !pathsOf(code).includes(path));
  const stamped = text + named.map((path) => `\n${stampOf(path).now()}`).join('');
  const { digest, seesNames, stamps } = await digests.of(cap, {
    ...code,
    text: stamped,
    earlier: undefined,
  });
  // A file that has changed since it was digested must change the text.
  const changes = stamps.filter((stamp) => !stamp.holds()).map((stamp) => stamp.now());
  const placeholders = new Set(text.match(/\{[\w-]+\}/g));
  return [digest, ...changes, ...placeholders, ...(seesNames ? [MAY_SEE_NAMES] : [])].join(' ');
}

function stampOf(path: string): ChangeCheck {
  return statIfExists(path)?.isDirectory() ? new FolderStamp(path, new Set()) : new Stamp(path);
}
