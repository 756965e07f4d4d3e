import { cap, type Item, rawItem, textOf } from 'capdag/sdk';

import { badArgument, parsedJson } from '../common/arguments.js';
import { membersOf } from '../common/json-text.js';
import { quote, withoutBom } from '../common/strings.js';
import { RECORDS_OUT } from './records.js';

const HINT = 'write values={"lr": [0.1, 0.01], "opt": ["adam"]}';

export const grid = cap<Item>({
  description: 'Gives a record for each combination of values. The last field changes fastest.',
  in: { name: 'values', type: 'json', as: 'item' },
  out: RECORDS_OUT,
  metadata: { constants: 'as written' },
  *run(values) {
    const axes = axesOf(withoutBom(textOf(values)));
    if (axes.some((axis) => axis.length === 0)) return;
    const chosen = axes.map(() => 0);
    for (let turning = 0; turning >= 0;) {
      yield rawItem(`{${axes.map((axis, at) => axis[chosen[at]!]).join()}}`);
      turning = axes.length - 1;
      while (turning >= 0 && ++chosen[turning]! === axes[turning]!.length) chosen[turning--] = 0;
    }
  },
});

/** For each field, the members that it may have in a record. */
function axesOf(json: string): string[][] {
  parsedJson('values', json);
  const fields = json.trimStart().startsWith('{') ? [...membersOf(json)] : [];
  if (fields.length === 0) {
    throw badArgument('values', `must be a record of lists, not ${quote(json)}`, HINT);
  }
  return fields.map(([name, list]) => {
    if (!list.startsWith('[')) {
      const hint = 'put even a single value in brackets';
      throw badArgument('values', `has no list for ${quote(name)}, but ${quote(list)}`, hint);
    }
    return Array.from(membersOf(list).values(), (value) => `${JSON.stringify(name)}:${value}`);
  });
}
