import { useMutation } from '@tanstack/react-query';
import { Plus, Sparkles, X } from 'lucide-react';
import { type ReactNode, use, useState } from 'react';

import { getBuilder, startBuild } from '../../api/builder.js';
import { call } from '../common/client.js';
import { ErrorNotice } from '../common/messages.js';
import { refresh } from '../common/queries.js';
import { isMachine, nameOf } from '../editor/address.js';
import { EditedMachineContext } from '../editor/edited-machine.js';
import { PathInput } from '../runs/fields.js';
import { RequestField } from './request-field.js';

export interface Request {
  readonly description: string;
  readonly samples: readonly string[];
  readonly model: string;
}

interface BuildFormProps {
  readonly provider: { readonly origin: string; readonly model: string };
  /** The panel keeps it, so that a build that fails can be started again with no typing. */
  readonly request: Request;
  readonly onChange: (request: Request) => void;
}

export function BuildForm({ provider, request, onChange }: BuildFormProps): ReactNode {
  const { description, samples } = request;
  const set = (part: Partial<Request>): void => onChange({ ...request, ...part });
  const open = use(EditedMachineContext);
  const machine = open && isMachine(open.path) ? open : undefined;
  const [wantsChange, setWantsChange] = useState(true);
  const changed = wantsChange ? machine : undefined;
  const chosen = [...new Set(samples.map((path) => path.trim()).filter(Boolean))];
  const model = request.model.trim() || provider.model;
  const start = useMutation({
    mutationFn: async () => {
      await changed?.save();
      await call(startBuild, { description, samples: chosen, machine: changed?.path, model });
    },
    onSettled: () => refresh(getBuilder),
  });
  return (
    <form
      className="builder-form stack"
      onSubmit={(event) => {
        event.preventDefault();
        start.mutate();
      }}
    >
      <h2>Have a model write it</h2>
      <p className="muted">It works on a copy. Your files change only when you apply its diff.</p>
      {machine && (
        <div className="field" role="radiogroup" aria-label="What to build">
          {[true, false].map((isChange) => (
            <label key={String(isChange)} className="row">
              <input
                type="radio"
                name="goal"
                checked={wantsChange === isChange}
                onChange={() => setWantsChange(isChange)}
              />
              {isChange ? `Save and change ${nameOf(machine.path)}` : 'Write a new machine'}
            </label>
          ))}
        </div>
      )}
      <RequestField
        label={changed ? 'What should be different?' : 'What should it do?'}
        placeholder={
          changed ? 'Keep the top five, and write CSV' : 'The three cities with the highest sales'
        }
        rows={4}
        value={description}
        onChange={(text) => set({ description: text })}
      />
      <div className="field" role="group" aria-label="Samples">
        <span>
          Samples <small>to try it on</small>
        </span>
        {samples.map((path, at) => (
          <div key={at} className="row">
            <PathInput
              className="grow"
              aria-label={`Sample ${at + 1}`}
              placeholder="A file or a folder"
              value={path}
              onChange={({ target }) => set({ samples: samples.with(at, target.value) })}
            />
            <button
              type="button"
              className="quiet"
              aria-label={at === 0 ? 'Add a sample' : `Remove sample ${at + 1}`}
              onClick={() =>
                set({ samples: at === 0 ? [...samples, ''] : samples.toSpliced(at, 1) })
              }
            >
              {at === 0 ? <Plus /> : <X />}
            </button>
          </div>
        ))}
      </div>
      <label className="field">
        <span>Model</span>
        <input
          placeholder={provider.model}
          value={request.model}
          onChange={({ target }) => set({ model: target.value })}
        />
      </label>
      <p className="notice" data-tone="accent">
        {chosen.length > 0 ? (
          <>
            Your words, <strong>{chosen.join(', ')}</strong> and the results of tries{' '}
          </>
        ) : (
          'With no sample, the model makes one up. Your words '
        )}
        will be sent to {model} at {provider.origin}.
      </p>
      <ErrorNotice error={start.error} />
      <div className="row">
        <button className="primary" title="Ctrl-Enter" disabled={start.isPending}>
          <Sparkles /> Build
        </button>
      </div>
    </form>
  );
}
