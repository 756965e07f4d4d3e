import type { ExecuteOptions } from '../execute/options.js';
import { onlyFile } from '../io/inputs/input.js';
import { openNamedFile } from '../io/inputs/named-in-data.js';
import type { Prepared } from './prepare.js';

/** What the executor needs to tell which file each value came from, and to open those that data name. */
export function sourceOptions(
  { spec, inputs, naming }: Prepared,
  onOpened?: (path: string) => void,
): Pick<ExecuteOptions, 'sources' | 'tagsLines' | 'openFile'> {
  const sources = inputs.flatMap((input) => {
    const file = onlyFile(input);
    return file
      ? [[input.name, { ...naming.sourceOf(input.name, file), isList: input.lines }] as const]
      : [];
  });
  return {
    sources: new Map(sources),
    tagsLines: spec.tag,
    openFile(path, table) {
      const file = openNamedFile(path, table);
      onOpened?.(file.source!.path);
      return file;
    },
  };
}
