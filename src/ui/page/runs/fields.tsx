import { keepPreviousData } from '@tanstack/react-query';
import { Plus, X } from 'lucide-react';
import { type ComponentProps, type ReactNode, useId, useState } from 'react';

import type { Refusal } from '../../api/endpoint.js';
import { findFiles, listFolder } from '../../api/files.js';
import type { BooleanFlag } from '../../api/launch.js';
import { useAnswer } from '../common/queries.js';

const KINDS = { path: 'File or folder', text: 'Text', empty: 'Empty text', live: 'Live source' };
const LIVE_SOURCES = {
  'media:live;synthetic': 'Test items',
  'media:audio;live;microphone': "The server's microphone",
  'media:image;live;webcam': "The server's webcam",
};
const SWITCHES: Record<BooleanFlag, [label: string, meaning: string]> = {
  'keep-going': ['Keep going', 'Drop an item that fails, and carry on'],
  resume: ['Resume', 'Store each finished result, and reuse those of earlier runs'],
  force: ['Force (replace results)', 'Replace results that exist'],
  append: ['Append', 'Add lines to results that exist'],
  lines: ['Line by line', 'Give the files as one sequence of lines'],
  watch: ['Watch', "Take a folder's files as they come or change, until you stop the input"],
};

export interface Values {
  readonly kind: keyof typeof KINDS;
  readonly values: readonly string[];
}

interface ValuesProps {
  readonly name: string;
  readonly note: string;
  readonly kinds: readonly Values['kind'][];
  readonly isRequired: boolean;
  readonly mayRepeat: boolean;
  readonly placeholder?: string | undefined;
  readonly given: Values;
  readonly onChange: (given: Values) => void;
}

/** What an input or an argument is given. */
export function ValuesField(props: ValuesProps): ReactNode {
  const { name, note, kinds, isRequired, mayRepeat, placeholder, given, onChange } = props;
  const { kind, values } = given;
  const set = (all: readonly string[]): void => onChange({ kind, values: all });
  const choose = (chosen: Values['kind']): void =>
    onChange({ kind: chosen, values: [chosen === 'live' ? Object.keys(LIVE_SOURCES)[0]! : ''] });
  return (
    <div className="field" role="group" aria-label={`The value of ${name}`}>
      <span>
        {name} <small>{note}</small>
      </span>
      {values.map((value, at) => {
        const control = {
          className: 'grow',
          'aria-label': at === 0 ? name : `${name} ${at + 1}`,
          required: isRequired,
          value,
          onChange: ({ target }: { target: { value: string } }) =>
            set(values.with(at, target.value)),
        };
        return (
          <div key={at} className="row values-row">
            {at === 0 ? (
              <select
                aria-label={`Kind of ${name}`}
                value={kind}
                onChange={({ target }) => choose(target.value as Values['kind'])}
              >
                {kinds.map((each) => (
                  <option key={each} value={each}>
                    {each === 'path' && kinds[0] === 'text' ? 'From a file' : KINDS[each]}
                  </option>
                ))}
              </select>
            ) : (
              <span />
            )}
            {kind === 'path' && (
              <PathInput {...control} placeholder="data, data/a.csv or data/*.csv" />
            )}
            {kind === 'text' && <textarea {...control} rows={1} placeholder={placeholder} />}
            {kind === 'live' && <Suggesting {...control} options={Object.entries(LIVE_SOURCES)} />}
            {mayRepeat && (kind === 'path' || kind === 'text') && (
              <button
                type="button"
                className="quiet"
                aria-label={at === 0 ? `Add a value to ${name}` : `Remove ${name} ${at + 1}`}
                onClick={() => set(at === 0 ? [...values, ''] : values.toSpliced(at, 1))}
              >
                {at === 0 ? <Plus /> : <X />}
              </button>
            )}
          </div>
        );
      })}
    </div>
  );
}

type InputProps = ComponentProps<'input'> & { readonly value: string };

/** Suggests what is in the folder typed so far, and files anywhere whose path has the text. */
export function PathInput({
  foldersOnly,
  ...input
}: InputProps & { foldersOnly?: true }): ReactNode {
  const [isFocused, setFocused] = useState(false);
  const { value: text } = input;
  const options = { enabled: isFocused, placeholderData: keepPreviousData };
  const top = useAnswer(listFolder, { path: '.', limit: 200 }, options).data?.entries ?? [];
  const found = useAnswer(findFiles, { text }, { ...options, enabled: isFocused && text !== '' });
  const files = (found.data?.entries ?? []).map(({ path }) => path);
  const folders = [
    ...top.filter(({ isFolder }) => isFolder).map(({ path }) => path),
    ...files.flatMap((path) => /^.*(?=\/)/.exec(path) ?? []),
  ];
  const paths = foldersOnly ? folders : [...folders, ...top.map(({ path }) => path), ...files];
  const useful = [...new Set(paths)].filter((path) => !/\.machine$|(^|\/)capdag\./.test(path));
  return (
    <Suggesting
      {...input}
      options={useful.map((path) => [path, undefined])}
      onFocus={() => setFocused(true)}
      onBlur={() => setFocused(false)}
    />
  );
}

function Suggesting(props: InputProps & { options: [string, string | undefined][] }): ReactNode {
  const [{ options, ...input }, id] = [props, useId()];
  return (
    <>
      <input {...input} list={id} autoComplete="off" spellCheck={false} />
      <datalist id={id}>
        {options.map(([value, label]) => (
          <option key={value} value={value} label={label} />
        ))}
      </datalist>
    </>
  );
}

interface SwitchesProps<Name> {
  readonly offered: readonly Name[];
  readonly chosen: readonly Name[];
  /** These are on, and cannot be switched off. */
  readonly fixed?: readonly Name[];
  readonly onChange: (chosen: Name[]) => void;
}

export function Switches<Name extends BooleanFlag>(props: SwitchesProps<Name>): ReactNode {
  const { offered, chosen, fixed = [], onChange } = props;
  const toggle = (name: Name): void =>
    onChange(offered.filter((each) => chosen.includes(each) !== (each === name)));
  return (
    <div className="switches">
      {offered.map((name) => (
        <label key={name} title={`--${name}: ${SWITCHES[name][1]}`}>
          <input
            type="checkbox"
            checked={chosen.includes(name) || fixed.includes(name)}
            disabled={fixed.includes(name)}
            onChange={() => toggle(name)}
          />
          {SWITCHES[name][0]}
        </label>
      ))}
    </div>
  );
}

/** The engine's hints name flags. This names the controls that stand for them. */
export function inFormWords(refusal: Refusal): Refusal {
  const hint = refusal.hint
    ?.replace(/\b(pass|leave out) --([a-z-]+)/g, (words, verb: string, name: string) => {
      const label = SWITCHES[name as BooleanFlag]?.[0].replace(/ \(.*/, '');
      return label ? `${verb === 'pass' ? 'tick' : 'untick'} “${label}”` : words;
    })
    .replace(/ with -o\b/, ' under “Folder for the results”');
  return { ...refusal, hint };
}

export type Variables = readonly (readonly [name: string, value: string])[];

export function VariablesField(props: {
  variables: Variables;
  onChange: (variables: Variables) => void;
}): ReactNode {
  const { variables, onChange } = props;
  return (
    <div className="field">
      {variables.map(([name, value], at) => (
        <div key={at} className="row">
          <input
            aria-label={`Name of variable ${at + 1}`}
            placeholder="NAME"
            required
            pattern="[A-Za-z_]\w*"
            title="Letters, digits and _"
            value={name}
            onChange={({ target }) => onChange(variables.with(at, [target.value, value]))}
          />
          <input
            className="grow"
            type="password"
            autoComplete="new-password"
            aria-label={`Value of variable ${at + 1}`}
            placeholder="Its value, which is not recorded"
            required
            value={value}
            onChange={({ target }) => onChange(variables.with(at, [name, target.value]))}
          />
          <button
            type="button"
            className="quiet"
            aria-label={`Remove variable ${at + 1}`}
            onClick={() => onChange(variables.toSpliced(at, 1))}
          >
            <X />
          </button>
        </div>
      ))}
      <div>
        <button type="button" className="quiet" onClick={() => onChange([...variables, ['', '']])}>
          <Plus /> Set a variable for this run
        </button>
      </div>
    </div>
  );
}
