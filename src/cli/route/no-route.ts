import { nameOfType, parseType } from '../../caps/shorthand.js';
import { Failure } from '../../events/failure.js';
import { nearest } from '../../events/suggest.js';
import { knownType } from '../../io/inputs/file-type.js';
import { code } from '../../notation/refuse.js';
import type { KnownCap } from '../../plan/route/conversions.js';
import { type NodeForm, formatOf } from '../../plan/route/forms.js';
import type { SearchResult } from '../../plan/route/search.js';

const TYPES_SHOWN = 20;

/** Says why there is no route to the goal that the user wrote, and what there is a route to. */
export async function noRoute(
  source: NodeForm,
  written: string,
  { reachable, locked, isCut }: SearchResult & { kind: 'none' },
  caps: readonly KnownCap[],
): Promise<Failure> {
  const goal = parseType(written);
  const [from, to] = [nameOfType(source.type), nameOfType(goal)];
  // To cut a text into lines is a step towards something, and no conversion.
  const others = reachable.filter((form) => formatOf(form) !== 'lines');
  const names = [...new Set(others.map(({ type }) => nameOfType(type)))].filter(
    (name) => name !== from,
  );
  const more = names.length > TYPES_SHOWN ? `, and ${names.length - TYPES_SHOWN} more` : '';
  const context = [
    `${from} can become: ${names.slice(0, TYPES_SHOWN).join(', ') || 'nothing else'}${more}`,
    ...locked
      .slice(0, 5)
      .map(
        ({ name, unset }) =>
          `${code(name)} leads there, with ${unset.map((option) => `--arg ${option}=…`).join(' ')}`,
      ),
    ...(isCut ? ['the search was cut short, since the caps make too many types'] : []),
  ];
  const given = caps.flatMap(({ cap }) => cap.outputs.map(({ urn }) => nameOfType(urn)));
  const extension = goal.value('ext');
  const isKnown = !extension || given.includes(to) || (await knownType(extension)) !== undefined;
  const near = isKnown ? undefined : nearest(written, new Set([...given, 'jsonl', ...names]));
  const hint = near
    ? `did you mean ${code(near)}?`
    : from === 'gz'
      ? `unpack it first: gunzip -c FILE | capdag run --from TYPE --to ${to}`
      : from === 'txt' && ['json', 'jsonl', 'csv'].includes(to)
        ? 'if the file holds a table or records, say so with --from csv or --from jsonl'
        : `a command in capdag.toml can be the missing step, with in = "${from}" and out = "${to}"`;
  const message = `there is no route from ${from} to ${to}${isKnown ? '' : ', which is not a known type'}`;
  return new Failure({ kind: 'NoRoute', message, context, hint });
}
