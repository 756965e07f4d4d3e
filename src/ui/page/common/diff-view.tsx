import { unifiedMergeView } from '@codemirror/merge';
import { EditorState } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { type ReactNode, useLayoutEffect, useRef } from 'react';

import { codeLook } from './code-look.js';

interface DiffProps {
  /** It chooses the highlighting. */
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

/** Lines that only `before` has are red, and those that only `after` has are green. */
export function DiffView({ path, before, after }: DiffProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const view = new EditorView({
      parent: parent.current!,
      doc: after,
      extensions: [
        codeLook(path),
        EditorState.readOnly.of(true),
        EditorView.contentAttributes.of({ 'aria-label': `Changes to ${path}` }),
        unifiedMergeView({ original: before, mergeControls: false, collapseUnchanged: {} }),
      ],
    });
    return () => view.destroy();
  }, [path, before, after]);
  return <div className="diff-view" ref={parent} />;
}
