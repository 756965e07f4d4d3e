import { Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import { typeOfExtension } from '../../caps/shorthand.js';
import { usage } from '../../events/failure.js';
import { pathExtension, TEXT } from '../../io/inputs/file-type.js';
import { filesOf } from '../../io/inputs/input.js';
import { listAt, partAt } from '../../io/inputs/parts.js';
import { namesStdin } from '../../io/byte-source.js';
import { realPath, statIfExists } from '../../io/paths.js';
import type { NodeForm } from '../../plan/route/forms.js';
import type { Host } from '../../project/host.js';
import { inputRequest } from '../../run/input-request.js';
import type { RunSpec } from '../../run/spec.js';

/** The inputs of one type. */
export interface InputGroup extends NodeForm {
  /** Paths and globs that name just these. */
  readonly words: Set<string>;
}

const SAY_WHICH = 'say what it is with --from TYPE, as in --from csv';

/** The inputs by type. It reads none of them, so that the run still can. */
export async function inputGroupsOf(
  spec: RunSpec,
  host: Host,
  recordFiles: readonly (string | undefined)[],
): Promise<InputGroup[]> {
  const { words, filesFrom, nul, lines, from } = inputRequest(spec, []);
  if (from ?? lines) return [{ type: from ?? TEXT, isSplit: lines, words: new Set(words) }];
  if (filesFrom !== undefined && (namesStdin(filesFrom) || statIfExists(filesFrom)?.isFIFO()))
    throw usage('the type of the listed files is not known before they come', SAY_WHICH);
  if (words.some(namesStdin) || (words.length === 0 && filesFrom === undefined))
    throw usage('the type of stdin is not known', `name a file, or ${SAY_WHICH}`);

  const written = [spec.output, spec.keepIntermediates, ...recordFiles];
  const own = new Set(written.flatMap((path) => (path ? realPath(path) : [])));
  const settleMs = spec.watch ? 0 : undefined;
  // The run itself names such folders.
  const onUnreadable = spec.keepGoing ? ignore : undefined;
  const context = {
    scope: new Scope(),
    folder: host.folder,
    stdin: undefined,
    own,
    settleMs,
    onUnreadable,
  };
  const sources = new Map<string, InputGroup>();
  const add = (path: string, folder?: string): void => {
    const extension = pathExtension(path);
    if (extension === '') throw usage(`${path} has no extension to tell its type by`, SAY_WHICH);
    if (!sources.has(extension))
      sources.set(extension, {
        type: typeOfExtension(extension),
        isSplit: false,
        words: new Set(),
      });
    sources
      .get(extension)!
      .words.add(folder ? `${folder}/**/*${path.slice(-extension.length - 1)}` : path);
  };
  for (const word of words) {
    const folder = statIfExists(word)?.isDirectory() ? word.replace(/\/+$/, '') : undefined;
    for (const { path } of filesOf([await partAt(word, context)])) add(path, folder);
  }
  if (filesFrom !== undefined)
    for (const { path } of filesOf([await listAt(filesFrom, nul, context)])) add(path);
  if (sources.size === 0) throw usage('there is no file to tell the type by', SAY_WHICH);
  return [...sources.values()];
}
