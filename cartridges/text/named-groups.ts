import { visitRegExpAST } from '@eslint-community/regexpp';

import { badArgument } from '../common/arguments.js';
import { syntaxOf } from './pattern-syntax.js';

/* V8 makes a dictionary of the named groups of each match, which takes longer than the match does. */

interface NumberedGroups {
  /** The same pattern, with no names. */
  readonly pattern: RegExp;
  /** Several groups may share a name, and then at most one of them matches. */
  readonly numbers: ReadonlyMap<string, readonly number[]>;
}

export function withNumberedGroups(named: RegExp): NumberedGroups {
  const syntax = syntaxOf(named);
  if (syntax === undefined) throw badArgument('pattern', 'is nested too deeply');
  const numbers = new Map<string, number[]>();
  const edits: [start: number, end: number, text: () => string][] = [];
  let count = 0;
  visitRegExpAST(syntax, {
    onCapturingGroupEnter({ name, start, alternatives }) {
      count++;
      if (name === null) return;
      numbers.set(name, [...(numbers.get(name) ?? []), count]);
      edits.push([start, alternatives[0]!.start, () => '(']);
    },
    onBackreferenceEnter({ ref, start, end }) {
      if (typeof ref === 'string')
        edits.push([start, end, () => `(?:\\${numbers.get(ref)!.join('\\')})`]);
    },
  });
  const source = edits.reduceRight(
    (text, [start, end, edit]) => text.slice(0, start) + edit() + text.slice(end),
    named.source,
  );
  return { pattern: new RegExp(source, named.flags), numbers };
}
