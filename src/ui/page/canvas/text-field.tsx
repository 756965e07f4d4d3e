import { type KeyboardEvent, type ReactNode, useState } from 'react';

import { useEditing } from './editing.js';

interface TextFieldProps {
  readonly label: string;
  readonly value: string;
  readonly placeholder?: string | undefined;
  readonly isName?: boolean;
  /** Gives whether the value was accepted. */
  readonly onCommit: (value: string) => boolean;
}

/** Changes the machine on Enter or on leaving it, so that a value is one step of the undo history. */
export function TextField({
  label,
  value,
  placeholder,
  isName,
  onCommit,
}: TextFieldProps): ReactNode {
  const { isCurrent } = useEditing();
  const [draft, setDraft] = useState<{ text: string; state: 'typed' | 'refused' | 'sent' }>();
  if (draft?.state === 'sent' && isCurrent) setDraft(undefined);
  const isUnsent = draft !== undefined && draft.state !== 'sent';

  function commit(): void {
    if (isUnsent) setDraft({ ...draft, state: onCommit(draft.text) ? 'sent' : 'refused' });
  }
  function onKeyDown(event: KeyboardEvent): void {
    const isEnter = event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing;
    if (isEnter) event.preventDefault();
    if (isEnter || ((event.ctrlKey || event.metaKey) && event.key === 's')) return commit();
    // While there is a draft, Escape and undo are about that, and not about the machine.
    if (isUnsent) event.stopPropagation();
    if (isUnsent && event.key === 'Escape') setDraft(undefined);
  }

  return (
    <textarea
      rows={1}
      spellCheck={false}
      data-name={isName}
      aria-label={label}
      aria-invalid={draft?.state === 'refused'}
      placeholder={placeholder}
      value={draft?.text ?? value}
      onChange={({ target }) => setDraft({ text: target.value, state: 'typed' })}
      onBlur={() => draft?.state === 'typed' && commit()}
      onKeyDown={onKeyDown}
    />
  );
}
