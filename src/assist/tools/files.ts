import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

import * as v from 'valibot';

import { below, realPath } from '../../io/paths.js';
import { counted } from '../../report/format.js';
import { asData, decodeIfText } from '../data-text.js';
import { existingPathIn } from '../folder.js';
import { partsOfConfig } from '../project.js';
import { SAMPLE_ITEMS, startOf } from '../sample.js';
import { defineTool, text } from './define.js';

const MAX_SHOWN = 12_000;
const MAX_READ_BYTES = 1 << 20;
const MAX_WRITTEN = 200_000;

export const readFile = defineTool({
  name: 'read_file',
  description:
    'Shows the start of a file, or lists a folder ("." is the working folder). Look at a sample before you write a machine for it, and at capdag.toml before you replace it.',
  isReadOnly: true,
  input: {
    path: text('Relative to the working folder.'),
    from_line: v.optional(
      v.pipe(v.number(), v.integer(), v.minValue(1), v.description('To read on in a long file.')),
    ),
  },
  async run({ path: given, from_line: from = 1 }, workspace) {
    const path = existingPathIn(workspace.folder, given);
    const file = join(workspace.folder, path);
    if (statSync(file).isDirectory()) {
      const names = readdirSync(file, { withFileTypes: true })
        .filter(({ name }) => !name.startsWith('.'))
        .filter(({ name }) => below(workspace.folder, realPath(join(file, name))))
        .map((entry) => join(path, entry.name) + (entry.isDirectory() ? '/' : ''));
      if (names.length === 0) return `The folder ${path} is empty.`;
      return asData(`${path}/`, Buffer.from(names.sort().join('\n')), MAX_SHOWN / 4);
    }
    // This declares the project's secrets, so that they are masked.
    await partsOfConfig(workspace.folder, '.');
    const sample = workspace.isSample(path) ? await workspace.sampleOf(path) : undefined;
    const bytes = sample?.files.get(path) ?? (await startOf(file, MAX_READ_BYTES));
    const note = sample?.isCut ? `The first ${SAMPLE_ITEMS} items of the sample:\n` : '';
    const lines = from > 1 ? decodeIfText(bytes)?.split('\n') : undefined;
    const shown = lines ? Buffer.from(lines.slice(from - 1).join('\n')) : bytes;
    return note + asData(path, shown, MAX_SHOWN);
  },
});

export const writeFile = defineTool({
  name: 'write_file',
  description:
    "Creates a text file, or replaces all of it: a .machine, capdag.toml, a module, or a small sample if the user gave none. Nothing is run, and none of the user's data is replaced. When you replace capdag.toml, keep what it has.",
  isReadOnly: false,
  input: {
    path: text('Relative to the working folder, such as "job.machine".'),
    text: v.pipe(v.string(), v.maxLength(MAX_WRITTEN), v.description('The whole file.')),
  },
  async run({ path, text }, workspace) {
    const lines = text.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0;
    return `Wrote ${await workspace.write(path, text)} (${counted(lines, 'line')}).`;
  },
});
