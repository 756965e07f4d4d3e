/* V8 makes a dictionary of the named groups of each match, which takes longer than the match does. */

export interface NumberedGroups {
  /** The same pattern, with no names. */
  readonly pattern: RegExp;
  /** For each name, what comes before its value in a record, and the groups that have it. */
  readonly fields: readonly { readonly before: string; readonly groups: readonly number[] }[];
}

/** In Unicode mode: a reference by name, an escape, a class, or the start of a group that captures. */
const TOKEN = /\\k<([^>]+)>|\\[^]|\[(?:\\[^]|[^\\\]])*\]|\((?!\?)|\(\?<(?![=!])([^>]+)>/g;

const known = new WeakMap<RegExp, NumberedGroups>();

export function numberedGroupsOf(pattern: RegExp): NumberedGroups {
  let numbered = known.get(pattern);
  if (numbered === undefined) known.set(pattern, (numbered = withoutNames(pattern)));
  return numbered;
}

function withoutNames({ source, flags }: RegExp): NumberedGroups {
  const groups = new Map<string, number[]>();
  let count = 0;
  for (const [token, , written] of source.matchAll(TOKEN)) {
    if (token.startsWith('(')) count++;
    if (written !== undefined)
      groups.set(nameOf(written), [...(groups.get(nameOf(written)) ?? []), count]);
  }
  const plain = source.replace(TOKEN, (token, reference?: string, name?: string) => {
    if (reference === undefined) return name === undefined ? token : '(';
    // Of groups that share a name at most one has matched, and a reference to any other is empty.
    return `(?:\\${groups.get(nameOf(reference))!.join('\\')})`;
  });
  const fields = [...groups].map(([name, numbers], at) => ({
    before: `${at ? ',' : '{'}"${name}":`,
    groups: numbers,
  }));
  return { pattern: new RegExp(plain, flags), fields };
}

/** A name may be written with escapes. */
function nameOf(written: string): string {
  return Object.keys(new RegExp(`(?<${written}>)`, 'u').exec('')!.groups!)[0]!;
}
