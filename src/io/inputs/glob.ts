import { braceExpand, Minimatch } from 'minimatch';

import { usage } from '../../events/failure.js';
import { statIfExists, realPath } from '../paths.js';
import { listFolder, type ListingRules } from './folder.js';
import { isRedirectTarget } from './file-facts.js';
import type { FileListing, InputFile, ListedFolder } from './input.js';
import { namedFile } from './parts.js';
import { PatternIndex } from './pattern-index.js';

const MAX_ALTERNATIVES = 100_000;
const OPTIONS = { nobrace: true, noext: true, nonegate: true, nocomment: true };
const WILDCARD = /[*?]|\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]/;
/** Wildcards that stand side by side, or one other character, which may be escaped. */
const TOKEN = new RegExp(`(\\*\\*/)|((?:${WILDCARD.source})+)|\\\\?(.)`, 'gs');
const RANGE = /\{-?\w+\.\.-?\w+(\.\.-?\d+)?\}/;
const BRACES = /((?<!\\)(?:\{(?:[^{}]|\{[^{}]*\})*\})+)/;
/** Braces that choose an extension, as in `*.{jpg,png}` or `*{.fq,.fastq}.gz`. */
const EXTENSIONS = /(?:(?<=\.)\{|\{(?=\.))([\w.]*,[\w.,]*)\}((?:\.\w+)*)$/;

/** The files that a glob matches, as a shell finds them: braces first, and then wildcards. */
export async function matchGlob(glob: string, rules: ListingRules): Promise<FileListing> {
  const alternatives = braceExpand(glob, { braceExpandMax: MAX_ALTERNATIVES + 1 });
  if (alternatives.length > MAX_ALTERNATIVES) {
    throw usage(`${glob} has more than 100,000 alternatives`, 'use a wildcard, or --files-from');
  }
  const found: Match[] = [];
  const named = new Set<string>();
  const byFolder = new Map<string, Pattern[]>();
  [...new Set(alternatives)].forEach((each, rank) => {
    const first = [...each.matchAll(TOKEN)].find(([, , , literal]) => literal === undefined);
    if (first === undefined) {
      const path = unescaped(each);
      const real = realPath(path);
      named.add(real);
      if (statIfExists(path)?.isFile() && !rules.own.has(real) && !isRedirectTarget({ path }))
        found.push({ path, rank });
      return;
    }
    const start = each.lastIndexOf('/', first.index) + 1;
    const [folder, pattern] = [
      unescaped(each.slice(0, start)),
      new Pattern(each.slice(start), rank),
    ];
    if (!byFolder.get(folder)?.push(pattern)) byFolder.set(folder, [pattern]);
  });
  const listings: FileListing[] = [];
  for (const [folder, patterns] of byFolder) {
    if (statIfExists(folder || '.')?.isDirectory())
      listings.push(await matchBelow(folder, patterns, rules, found));
  }
  // Sorting by name would put day10 before day2.
  found.sort(RANGE.test(glob) ? (a, b) => a.rank - b.rank : (a, b) => (a.path < b.path ? -1 : 1));
  const root = glob.slice(0, glob.lastIndexOf('/', glob.search(/[*?[{]|$/)) + 1);
  const choices = alternatives.length > 1 ? capturingBraces(glob) : undefined;
  const files = Array.from(
    new Map(found.map((match) => [match.path, match])),
    ([path, { matched, facts }]): InputFile => {
      const chosen = choices && captured(choices, path);
      return { path, name: nameBelow(root, path), matched, chosen, facts };
    },
  );
  const covers = (path: string): boolean =>
    named.has(path) || listings.some((listing) => listing.covers(path));
  const folders = listings
    .flatMap((listing) => listing.folders)
    .map((folder): ListedFolder => ({
      ...folder,
      fileAt(name) {
        const path = folder.fileAt(name)?.path;
        return path === undefined ? undefined : { path, name: nameBelow(root, path) };
      },
    }));
  const again: FileListing['again'] = (onUnreadable) => matchGlob(glob, { ...rules, onUnreadable });
  return { kind: 'files', files, covers, word: glob, folders, again };
}

interface Match {
  readonly path: string;
  /** The position of the first alternative that gives it. */
  readonly rank: number;
  readonly matched?: string | undefined;
  readonly facts?: InputFile['facts'];
}

/** One alternative of a glob, from its first folder with a wildcard. It is compiled only if needed. */
class Pattern {
  private matcher: Minimatch | undefined;
  private captures: RegExp | undefined;

  constructor(
    readonly text: string,
    readonly rank = 0,
  ) {}

  matches(name: string, mayGoOn = false): boolean {
    // minimatch reads an escaped bar as a regular expression's own.
    this.matcher ??= new Minimatch(this.text.replaceAll('\\|', '|'), OPTIONS);
    return this.matcher.match(name, mayGoOn);
  }

  matchedIn(name: string): string | undefined {
    return captured((this.captures ??= new RegExp(`^${capturing(this.text)}$`, 's')), name);
  }
}

/** Lists a folder once for all of its patterns, and adds the files to `found`. */
async function matchBelow(
  root: string,
  patterns: readonly Pattern[],
  rules: ListingRules,
  found: Match[],
): Promise<FileListing> {
  const index = new PatternIndex(patterns, ({ text }) => literalsIn(text));
  const patternFor = (file: string): Pattern | undefined =>
    index.candidates(file).find((each) => each.matches(file));
  const selection = { enters: entering(patterns), takes: (file: string) => !!patternFor(file) };
  const listing = await listFolder(root, selection, rules);
  for (const { path, name, facts } of listing.files) {
    const pattern = patterns.length === 1 ? patterns[0]! : patternFor(name)!;
    found.push({ path, rank: pattern.rank, matched: pattern.matchedIn(name), facts });
  }
  return listing;
}

/** Returns a test of whether a folder may hold a match. */
function entering(patterns: readonly Pattern[]): (folder: string) => boolean {
  const parents = patterns.map(({ text }) =>
    /(^|\/)\*\*$/.test(text) ? text : text.replace(/\/*[^/]*$/, ''),
  );
  const folders = [...new Set(parents)].filter(Boolean).map((text) => new Pattern(text));
  const byDepth: PatternIndex<Pattern>[] = [];
  return (folder) => {
    const depth = folder.split('/').length;
    byDepth[depth] ??= new PatternIndex(folders, ({ text }) =>
      literalsIn(text.split('/', depth).join('/').split('**')[0]!),
    );
    return byDepth[depth].candidates(folder).some((each) => each.matches(folder, true));
  };
}

/** Texts that every match of a pattern holds. */
function literalsIn(pattern: string): string[] {
  // minimatch cancels a folder against the `..` after it.
  if (pattern.includes('/..')) return [];
  const text = pattern.replace(TOKEN, (_, _folders, _run, literal = '/') => literal as string);
  return text.split('/').filter((each) => each !== '' && each !== '.');
}

/** An alternative such as `{..,/tmp}` must not lead a result out of its folder. */
function nameBelow(root: string, path: string): string {
  const name = path.slice(root.length);
  return /^\/|(^|\/)\.\.(\/|$)/.test(name) ? namedFile(path).name : name;
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, '$1');
}

function captured(captures: RegExp, name: string): string | undefined {
  return captures.exec(name)?.slice(1).filter(Boolean).join('/');
}

/** A regular expression that captures each run of wildcards, for a name that is known to match. */
function capturing(pattern: string): string {
  return pattern.replace(TOKEN, (_, folders?: string, run?: string, literal = '') => {
    if (folders) return '(?:(.*)/)?';
    if (run) return run === '**' ? '(.*)' : '([^/]*)';
    return (literal as string).replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
  });
}

/** Like `capturing`, for a whole glob. Braces are captured too, unless they choose an extension. */
function capturingBraces(glob: string): RegExp {
  const [ending = '', extensions = '', rest = ''] = EXTENSIONS.exec(glob) ?? [];
  const pieces = glob.slice(0, glob.length - ending.length).split(BRACES);
  const start = pieces.map((piece, at) => (at % 2 === 0 ? capturing(piece) : '(.*?)')).join('');
  const end = `(?:${extensions.split(',').map(capturing).join('|')})${capturing(rest)}`;
  return new RegExp(`^${start}${end}$`, 's');
}
