import * as v from 'valibot';

import { usage } from '../../events/failure.js';
import { didYouMean } from '../../events/suggest.js';
import { findProgram } from '../../project/commands/program.js';
import {
  capFactsOf,
  listCaps,
  type ListedCap,
  localCaps,
  typeFilterOf,
} from '../../report/cap-text.js';
import { clipped } from '../data-text.js';
import { configIn, withCatalog } from '../project.js';
import type { Workspace } from '../workspace.js';
import { defineTool, text } from './define.js';

const MAX_LIST = 6000;
const MAX_PROGRAMS = 30;

export const findCaps = defineTool({
  name: 'find_caps',
  description:
    'Lists the caps (the operations that steps call) with their types: the bundled and locally installed ones, and the commands of capdag.toml. With no arguments it lists all.',
  isReadOnly: true,
  input: {
    words: v.optional(text('Words to look for in names and descriptions, such as "csv sort".')),
    takes: v.optional(text('Only caps that take this type: text, json, csv or a file extension.')),
    gives: v.optional(text('Only caps that give this type.')),
  },
  async run({ words = '', takes, gives }, workspace) {
    const { caps, note } = await capsOf(workspace);
    const wanted = words.toLowerCase().match(/[^\s,]+/g) ?? [''];
    const [given, goal] = [takes, gives].map((type) => typeFilterOf(type || undefined));
    const score = ({ name, cap }: ListedCap): number => {
      const about = [cap.title, cap.description, ...cap.args.map((arg) => arg.name)].join(' ');
      const hits = (text: string): number => wanted.filter((word) => text.includes(word)).length;
      return 2 * hits(name) + hits(about.toLowerCase());
    };
    const found = caps
      .filter(({ cap }) => !given || (cap.mainArg && given.conformsTo(cap.mainArg.accepts)))
      .filter(({ cap }) => !goal || cap.outputs.some(({ urn }) => urn.conformsTo(goal)))
      .filter((each) => score(each) > 0)
      .sort((a, b) => score(b) - score(a));
    const none = 'No cap matches. If `sql` cannot do it either, use a command or a function.';
    return (clipped(listCaps(found).join('\n').replace(/ {3,}/g, '  '), MAX_LIST) || none) + note;
  },
});

export const describeCap = defineTool({
  name: 'describe_cap',
  description: 'Describes one cap: what it takes and gives, and each argument with its default.',
  isReadOnly: true,
  input: { name: text('Such as "group".') },
  async run({ name }, workspace) {
    const { caps, note } = await capsOf(workspace);
    const found = caps.find((each) => each.name === name);
    if (found) return capFactsOf(found).join('\n');
    const names = caps.map((each) => each.name);
    throw usage(
      `there is no cap \`${name}\``,
      didYouMean(name, names, 'find_caps lists them') + note,
    );
  },
});

export const findPrograms = defineTool({
  name: 'find_programs',
  description: 'Says which of some programs are installed. Ask before you write a command.',
  isReadOnly: true,
  input: {
    names: v.pipe(
      v.array(v.pipe(v.string(), v.regex(/^[\w.+-]+$/, 'A name has no path and no arguments.'))),
      v.minLength(1),
      v.maxLength(MAX_PROGRAMS),
      v.description('Such as ["ffmpeg", "jq", "python3"].'),
    ),
  },
  run: ({ names }, { folder }) =>
    names
      .map((name) => `${name}: ${findProgram(name, folder) ? 'installed' : 'not installed'}`)
      .join('\n'),
});

async function capsOf({ folder }: Workspace): Promise<{ caps: ListedCap[]; note: string }> {
  return withCatalog(folder, await configIn(folder, '.'), (catalog) => {
    const skipped = catalog.notLoaded.map((path) => path.replace(`${folder}/`, '')).join(', ');
    return {
      caps: localCaps({ catalog }).sort((a, b) => (a.name < b.name ? -1 : 1)),
      note: skipped && `\nNot loaded, since that would run code: ${skipped}. Use read_file.`,
    };
  });
}
