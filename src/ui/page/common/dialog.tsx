import { X } from 'lucide-react';
import { type ReactNode, useId, useLayoutEffect, useRef } from 'react';

interface DialogProps {
  readonly title: string;
  readonly isWide?: boolean;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

/** Open for as long as it is rendered. It starts with the focus on its `data-autofocus` element. */
export function Dialog({ title, isWide, onClose, children }: DialogProps): ReactNode {
  const [ref, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const dialog = ref.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>('[data-autofocus]')?.focus();
    // Closing gives the focus back to where it was.
    return () => dialog.close();
  }, [ref]);
  return (
    <dialog ref={ref} className={isWide ? 'wide' : ''} aria-labelledby={id} onCancel={onClose}>
      <div className="stack">
        <header className="row">
          <h2 id={id} className="grow">
            {title}
          </h2>
          <button type="button" className="quiet" aria-label="Close" onClick={onClose}>
            <X />
          </button>
        </header>
        {children}
      </div>
    </dialog>
  );
}
