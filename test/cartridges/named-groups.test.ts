import assert from 'node:assert/strict';
import { test } from 'node:test';

import { withNumberedGroups } from '../../cartridges/text/named-groups.js';

const CASES: [source: string, text: string][] = [
  [String.raw`(x)(?:y)(?<a>\d)(?<b>z)?`, 'xy1'],
  [String.raw`\((?<a>[(?<b>\]]+)\\(?<c>.)`, String.raw`((?<]\1`],
  [String.raw`(?<=a)(?<!b)(?<outer>(?<inner>c)(d))(?=e)(?!f)`, 'acde'],
  [String.raw`\k<q>(?<q>['"])(?<text>.*?)\k<q>0\2`, `"a'b"0a'b`],
  [String.raw`(?<\u{e9}>\p{L})\k<é>(?<__proto__>.)`, 'ää!'],
  ['(?<a>x)|y(?<a>z)\\k<a>', 'yzz'],
];

for (const [source, text] of CASES) {
  test(`the groups of ${source} are found by number`, (t) => {
    let named;
    try {
      named = new RegExp(source, 'u');
    } catch {
      return t.skip('this Node refuses a name that is used twice');
    }
    const { pattern, numbers } = withNumberedGroups(named);
    const match = pattern.exec(text)!;
    const valueOf = (groups: readonly number[]) => groups.map((at) => match[at]).find(Boolean);
    assert.equal(match.groups, undefined);
    assert.deepEqual(
      [...numbers].map(([name, groups]) => [name, valueOf(groups)]),
      Object.entries(named.exec(text)!.groups!),
    );
  });
}
