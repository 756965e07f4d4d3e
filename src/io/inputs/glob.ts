import { braceExpand, Minimatch } from 'minimatch';

import { usage } from '../../events/failure.js';
import { lookAt, realPath } from '../paths.js';
import { isRedirectTarget, listFolder, type Listing, type ListingRules } from './folder.js';
import { namedFile } from './parts.js';

const MAX_ALTERNATIVES = 100_000;
const OPTIONS = { nobrace: true, noext: true, nonegate: true, nocomment: true };
const WILDCARD = /[*?]|\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]/;
/** Wildcards that stand side by side, or one other character, which may be escaped. */
const TOKEN = new RegExp(`(\\*\\*/)|((?:${WILDCARD.source})+)|\\\\?(.)`, 'gs');
const RANGE = /\{-?\w+\.\.-?\w+(\.\.-?\d+)?\}/;

/** The files that a glob matches, as a shell finds them: braces first, and then wildcards. */
export async function matchGlob(glob: string, rules: ListingRules): Promise<Listing> {
  const alternatives = braceExpand(glob, { braceExpandMax: MAX_ALTERNATIVES + 1 });
  if (alternatives.length > MAX_ALTERNATIVES) {
    throw usage(`${glob} has more than 100,000 alternatives`, 'use a wildcard, or --files-from');
  }
  const root = glob.slice(0, glob.lastIndexOf('/', glob.search(/[*?[{]|$/)) + 1);
  const listings: Listing[] = [];
  for (const each of new Set(alternatives)) listings.push(await matchWildcards(each, rules));
  const found = new Map(listings.flatMap(({ files }) => files.map((file) => [file.path, file])));
  const files = [...found.values()].map((file) => ({ ...file, name: nameBelow(root, file.path) }));
  // Sorting would put day10 before day2.
  if (!RANGE.test(glob)) files.sort((a, b) => (a.path < b.path ? -1 : 1));
  return { kind: 'files', files, covers: (path) => listings.some(({ covers }) => covers(path)) };
}

/** An alternative such as `{..,/tmp}` must not lead a result out of its folder. */
function nameBelow(root: string, path: string): string {
  const name = path.slice(root.length);
  return /^\/|(^|\/)\.\.(\/|$)/.test(name) ? namedFile(path).name : name;
}

async function matchWildcards(glob: string, rules: ListingRules): Promise<Listing> {
  const first = [...glob.matchAll(TOKEN)].find(([, , , literal]) => literal === undefined);
  const start = glob.lastIndexOf('/', first?.index ?? glob.length) + 1;
  const [root, pattern] = [unescaped(glob.slice(0, start)), glob.slice(start)];
  if (first === undefined) return oneFile(root + unescaped(pattern), rules);
  if (!lookAt(root || '.')?.isDirectory()) return NOTHING;
  // minimatch reads an escaped bar as a regular expression's own.
  const matcher = new Minimatch(pattern.replaceAll('\\|', '|'), OPTIONS);
  const selection = {
    enters: (folder: string) => matcher.match(folder, true),
    takes: (file: string) => matcher.match(file),
  };
  const listing = await listFolder(root, selection, rules);
  const captures = capturing(pattern);
  const files = listing.files.map((file) => {
    const matched = captures.exec(file.name)?.slice(1).filter(Boolean).join('/');
    return { ...file, matched };
  });
  return { ...listing, files };
}

const NOTHING: Listing = { kind: 'files', files: [], covers: () => false };

function oneFile(path: string, { own }: ListingRules): Listing {
  const real = realPath(path);
  const files =
    lookAt(path)?.isFile() && !own.has(real) && !isRedirectTarget(path)
      ? [{ path, name: path }]
      : [];
  return { kind: 'files', files, covers: (other) => other === real };
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, '$1');
}

/** For a name that is known to match: it has a group for each stretch that wildcards stand for. */
function capturing(pattern: string): RegExp {
  const source = pattern.replace(TOKEN, (_, folders?: string, run?: string, literal = '') => {
    if (folders) return '(?:(.*)/)?';
    if (run) return run === '**' ? '(.*)' : '([^/]*)';
    return (literal as string).replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
  });
  return new RegExp(`^${source}$`, 's');
}
