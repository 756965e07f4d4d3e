import './users.css';

import type { UseMutationResult } from '@tanstack/react-query';
import type { ComponentProps, ReactNode } from 'react';

import { type AccountRole, MIN_PASSWORD_LENGTH } from '../../api/users.js';
import { ErrorNotice } from '../common/messages.js';

export const RIGHTS: Record<AccountRole, string> = {
  viewer: 'Sees runs and results.',
  member: 'Edits and runs, which is as good as a shell on this host.',
  admin: 'Does all that a member does, and manages users.',
};

interface FormProps<Input, Output> {
  readonly action: UseMutationResult<Output, Error, Input>;
  /** What the form's fields do not give. */
  readonly given?: Partial<Input>;
  readonly submit: string;
  readonly isDangerous?: boolean;
  readonly className?: string;
  readonly onDone?: () => void;
  readonly children: ReactNode;
}

/** Sends its fields to an action, under their names. */
export function ActionForm<Input, Output>(props: FormProps<Input, Output>): ReactNode {
  const { action, given, submit, isDangerous, className = 'stack', onDone, children } = props;
  const send = (form: HTMLFormElement): void => {
    const input = { ...Object.fromEntries(new FormData(form)), ...given } as Input;
    const onSuccess = (): void => {
      form.reset();
      onDone?.();
    };
    action.mutate(input, { onSuccess });
  };
  return (
    <>
      <form
        className={`action-form ${className}`}
        onSubmit={(event) => {
          event.preventDefault();
          send(event.currentTarget);
        }}
      >
        {children}
        <button className={isDangerous ? 'danger' : 'primary'} disabled={action.isPending}>
          {submit}
        </button>
      </form>
      <ErrorNotice error={action.error} />
    </>
  );
}

export function Field({ label, ...input }: { label: string } & ComponentProps<'input'>): ReactNode {
  return (
    <label className="field grow">
      <span>{label}</span>
      <input required {...input} />
    </label>
  );
}

export function NewPassword({ label }: { label: string }): ReactNode {
  const placeholder = `At least ${MIN_PASSWORD_LENGTH} characters`;
  return (
    <Field
      label={label}
      name="password"
      type="password"
      autoComplete="new-password"
      minLength={MIN_PASSWORD_LENGTH}
      placeholder={placeholder}
      data-autofocus
    />
  );
}
