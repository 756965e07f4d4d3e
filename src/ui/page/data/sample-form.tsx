import type { ReactNode } from 'react';

import type { PlanJson } from '../../../plan/json.js';
import { TRY_DEFAULTS, TRY_LIMITS, type TryRequest } from '../../api/try.js';
import { Switches, ValuesField } from '../runs/fields.js';
import {
  fieldsOf,
  type Given,
  NeededArguments,
  MoreOptions,
  valuesOf,
} from '../runs/plan-fields.js';
import { useEntries } from '../runs/use-entries.js';

interface Entries {
  readonly given: Given;
  /** The inputs that are not cut. */
  readonly whole: readonly string[];
  readonly lines: boolean;
  readonly items: string;
  readonly seconds: string;
}

type SampleOptions = Omit<TryRequest, 'path' | 'text'>;

const BLANK: Entries = {
  given: {},
  whole: [],
  lines: false,
  items: String(TRY_DEFAULTS.items),
  seconds: String(TRY_DEFAULTS.seconds),
};

/** The fields that choose a sample, and what they say. */
export function useSampleForm(plan: PlanJson): { sample: SampleOptions; fields: ReactNode } {
  const { entries, change, suggested } = useEntries('sample', BLANK);
  const { whole, lines } = entries;
  const { inputs, args } = fieldsOf(plan, entries.given, suggested, (given) => change({ given }));
  const given = inputs
    .flatMap(valuesOf)
    .map((each) => ({ ...each, isWhole: whole.includes(each.name) }));
  const sample: SampleOptions = {
    inputs: given as SampleOptions['inputs'],
    args: args.flatMap(valuesOf) as SampleOptions['args'],
    lines,
    items: Number(entries.items),
    seconds: Number(entries.seconds),
  };
  const toggleWhole = (name: string): void =>
    change({
      whole: whole.includes(name) ? whole.filter((each) => each !== name) : [...whole, name],
    });
  const numberField = (name: keyof typeof TRY_LIMITS, label: string): ReactNode => (
    <label className="row">
      {label}
      <input
        type="number"
        required
        min={1}
        max={TRY_LIMITS[name]}
        value={entries[name]}
        onChange={({ target }) => change({ [name]: target.value })}
      />
    </label>
  );
  const fields = (
    <>
      {inputs.map((field) => (
        <div key={field.name} className="sample-input">
          <ValuesField {...field} kinds={['path', 'text']} isRequired mayRepeat={false} />
          {field.given.kind === 'path' && (
            <label title="Take all of it, as for a table that other items are looked up in">
              <input
                type="checkbox"
                aria-label={`All of ${field.name}`}
                checked={whole.includes(field.name)}
                onChange={() => toggleWhole(field.name)}
              />
              All of it
            </label>
          )}
        </div>
      ))}
      <NeededArguments args={args} />
      <div className="row sample-limits">
        {numberField('items', 'First items')}
        {numberField('seconds', 'Seconds at most')}
        {inputs.length > 0 && (
          <Switches
            offered={['lines']}
            chosen={lines ? ['lines'] : []}
            onChange={(chosen) => change({ lines: chosen.length > 0 })}
          />
        )}
      </div>
      <MoreOptions args={args} />
    </>
  );
  return { sample, fields };
}
