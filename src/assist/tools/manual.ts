import { readdirSync, readFileSync } from 'node:fs';

import * as v from 'valibot';

import { usage } from '../../events/failure.js';
import { builtFile } from '../../project/own-programs.js';
import { cardOf } from '../card.js';
import { defineTool, text } from './define.js';

/** Of a longer page, only the start and the names of its sections are given. */
const MAX_WHOLE_PAGE = 8000;

interface Heading {
  readonly title: string;
  readonly level: number;
  readonly at: number;
}

export const readManual = defineTool({
  name: 'read_manual',
  description:
    'Reads the manual. Pages: "card" (how to write a machine: read it first, unless you have it), "caps" (the bundled caps in detail), "notation", "sql", "writing-caps" (commands and JavaScript functions), "python", "policies" (retries and failures), "cli". With no page, it lists all pages and their sections.',
  isReadOnly: true,
  input: {
    page: v.optional(text('Such as "caps".')),
    section: v.optional(text('A heading of that page, such as "Reading CSV".')),
  },
  run({ page: given, section: givenSection }) {
    const pages = readdirSync(builtFile('../docs')).flatMap(
      (name) => /.*(?=\.md$)/.exec(name) ?? [],
    );
    const contents = (page: string): string =>
      headingsOf(read(page))
        .slice(1)
        .map(({ title }) => title)
        .join('; ');
    if (!given) return ['card', ...pages.map((page) => `${page}: ${contents(page)}`)].join('\n');
    // The manual's own links, such as caps.md#fields, work as they are.
    const [page = '', section = givenSection] = given.replace(/^docs\/|\.md\b/g, '').split('#');
    if (page === 'card') return cardOf();
    if (!pages.includes(page))
      throw usage(`the manual has no page ${given}`, `it has card, ${pages.join(', ')}`);

    const whole = read(page);
    const headings = headingsOf(whole);
    if (!section) {
      if (whole.length <= MAX_WHOLE_PAGE) return whole;
      return `${whole.slice(0, headings[1]?.at)}Ask for one of its sections: ${contents(page)}`;
    }
    const letters = (title: string): string => title.toLowerCase().replace(/[^a-z\d]/g, '');
    const start = headings.find(({ title }) => letters(title) === letters(section));
    if (!start) throw usage(`${page} has no section ${section}`, `it has ${contents(page)}`);
    const end = headings.find(({ at, level }) => at > start.at && level <= start.level);
    return whole.slice(start.at, end?.at).trimEnd();
  },
});

/** The padding of tables would be half of the tokens. */
function read(page: string): string {
  const whole = readFileSync(builtFile(`../docs/${page}.md`), 'utf8');
  return whole.replace(/^\|.*/gm, (row) => row.replace(/ {2,}/g, ' ').replace(/-{4,}/g, '---'));
}

function headingsOf(page: string): Heading[] {
  return [...page.matchAll(/^```[^]*?^```$|^(#+) (.*)/gm)].flatMap(
    ({ 1: marks, 2: title = '', index }) =>
      marks ? { title, level: marks.length, at: index } : [],
  );
}
