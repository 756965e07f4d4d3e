import type { KeyboardEvent, ReactNode } from 'react';

import type { TriedValue } from '../../api/try.js';

export function Preview({ value }: { value: Pick<TriedValue, 'preview'> }): ReactNode {
  if (value.preview.trim() === '') return <small className="data-preview">(blank)</small>;
  return <code className="data-preview">{value.preview.trimEnd().replace(/\r?\n/g, ' ↵ ')}</code>;
}

/** A list of buttons is one stop for the Tab key, and the arrows choose within it. */
export function moveFocus(event: KeyboardEvent): void {
  const { previousElementSibling: above, nextElementSibling: below } = event.target as Element;
  const next = event.key === 'ArrowUp' ? above : event.key === 'ArrowDown' ? below : null;
  if (!(next instanceof HTMLButtonElement)) return;
  event.preventDefault();
  next.focus();
  next.click();
}

export function scrollIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'nearest' });
}
