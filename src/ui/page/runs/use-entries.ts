import { useState } from 'react';

import { listExamples } from '../../api/files.js';
import { useAnswer } from '../common/queries.js';
import { useSession } from '../common/session.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import type { Values } from './fields.js';
import type { Given } from './plan-fields.js';

type Form = 'launch' | 'sample';

interface Remembered<Entries> {
  readonly entries: Entries;
  readonly change: (part: Partial<Entries>) => void;
  /** For the fields that the user has not touched: what the other form has, or an example's data. */
  readonly suggested: Given;
}

/** What the Run or the Data form holds. A tab remembers it for each machine. */
export function useEntries<Entries extends { given: Given }>(
  form: Form,
  blank: Entries,
): Remembered<Entries> {
  const [{ folder }, { path }] = [useSession(), useEditedMachine()];
  const keyOf = (each: Form): string => `capdag.${each}.1 ${folder}/${path}`;
  const read = (each: Form): Entries =>
    (JSON.parse(sessionStorage.getItem(keyOf(each)) ?? 'null') as Entries | null) ?? blank;
  const [entries, setEntries] = useState(() => read(form));
  const change = (part: Partial<Entries>): void => {
    setEntries({ ...entries, ...part });
    sessionStorage.setItem(keyOf(form), JSON.stringify({ ...entries, ...part }));
  };

  const examples = useAnswer(listExamples, {}, { staleTime: Infinity }).data;
  const sample = Object.entries(examples?.find(({ machine }) => machine === path)?.sample ?? {});
  const ofOtherForm = Object.entries(read(form === 'launch' ? 'sample' : 'launch').given);
  const suggested = Object.fromEntries<Values>([
    ...sample.map(
      ([name, { kind, value }]) => [`input ${name}`, { kind, values: [value] }] as const,
    ),
    ...ofOtherForm.filter(([, given]) => suitsBothForms(given)),
  ]);
  return { entries, change, suggested };
}

function suitsBothForms({ kind, values }: Values): boolean {
  return (kind === 'path' || kind === 'text') && values.length === 1 && values[0] !== '';
}
