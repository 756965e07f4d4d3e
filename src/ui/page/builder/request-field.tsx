import type { KeyboardEvent, ReactNode } from 'react';

interface RequestProps {
  readonly label: string;
  readonly rows: number;
  readonly placeholder?: string;
  readonly value: string;
  readonly onChange: (value: string) => void;
}

/** What the user asks of the model. Ctrl-Enter submits its form. */
export function RequestField({ label, onChange, ...textarea }: RequestProps): ReactNode {
  const onKeyDown = ({
    key,
    ctrlKey,
    metaKey,
    currentTarget,
  }: KeyboardEvent<HTMLTextAreaElement>): void => {
    if (key === 'Enter' && (ctrlKey || metaKey)) currentTarget.form!.requestSubmit();
  };
  return (
    <label className="field">
      <span>{label}</span>
      <textarea
        {...textarea}
        required
        onChange={({ target }) => onChange(target.value)}
        onKeyDown={onKeyDown}
      />
    </label>
  );
}
