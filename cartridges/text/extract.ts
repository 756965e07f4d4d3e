import { cap, rawItem } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { escaped } from '../common/json-text.js';
import { PATTERN, patternCompiler } from '../common/pattern.js';
import { quote, withoutBom } from '../common/strings.js';
import { withNumberedGroups } from './named-groups.js';

interface Field {
  readonly groups: readonly number[];
  /** The JSON before its value, which has the quotes on both sides: for after a string, and after none. */
  readonly afterString: string;
  readonly afterOther: string;
}

const compile = patternCompiler('pattern', '', (named) => {
  const { pattern, numbers } = withNumberedGroups(named);
  const fields = [...numbers].map(([name, groups], at): Field => {
    const afterOther = `${at ? ',' : '{'}"${name}":"`;
    return { groups, afterOther, afterString: `"${afterOther}` };
  });
  return { pattern, fields };
});

export const extract = cap<string, { pattern: string }>({
  description: 'Makes a record of the named groups of the first match; absent if there is none.',
  out: { type: 'json', optional: true },
  args: { pattern: PATTERN },
  run(text, { pattern: written }) {
    const { pattern, fields } = compile(written);
    const match = pattern.exec(withoutBom(text));
    if (match === null) return undefined;
    if (fields.length === 0) {
      const hint = 'name each field, as in (?<status>\\d+)';
      throw badArgument('pattern', `has no named group: ${quote(written)}`, hint);
    }
    // Each piece that is added to the text costs about as much as the match.
    let json = '';
    let isInString = false;
    for (const { groups, afterString, afterOther } of fields) {
      let value: string | undefined;
      for (let at = 0; at < groups.length; at++) value ??= match[groups[at]!];
      const before = isInString ? afterString : afterOther;
      json =
        value === undefined ? `${json}${before.slice(0, -1)}null` : json + before + escaped(value);
      isInString = value !== undefined;
    }
    return rawItem(json + (isInString ? '"}' : '}'));
  },
});
