import {
  autocompletion,
  type CompletionContext,
  type CompletionResult,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import { bracketMatching, syntaxTree } from '@codemirror/language';
import { lintKeymap } from '@codemirror/lint';
import { search, searchKeymap } from '@codemirror/search';
import { EditorState } from '@codemirror/state';
import { EditorView, highlightActiveLineGutter, keymap } from '@codemirror/view';

import { listCaps } from '../../api/analysis.js';
import { call } from '../common/client.js';
import { codeLook } from '../common/code-look.js';
import { isMachine } from './address.js';
import { highlighting } from './highlight.js';

export function newTextView(path: string, text: string, onChange: () => void): EditorView {
  return new EditorView({
    doc: text,
    extensions: [
      codeLook(path),
      // By default a CR would end a line too, and be saved as an LF.
      EditorState.lineSeparator.of('\n'),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replace(/\r\n?/g, '\n')),
      EditorView.contentAttributes.of({ 'aria-label': `Text of ${path}` }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && onChange()),
      highlighting,
      history(),
      search({ top: true }),
      bracketMatching(),
      highlightActiveLineGutter(),
      isMachine(path) ? autocompletion({ icons: false, override: [(at) => capsAt(path, at)] }) : [],
      keymap.of([
        ...defaultKeymap,
        ...historyKeymap,
        ...searchKeymap,
        ...lintKeymap,
        indentWithTab,
      ]),
    ],
  });
}

async function capsAt(path: string, context: CompletionContext): Promise<CompletionResult | null> {
  const { state, pos, explicit } = context;
  if (!explicit && syntaxTree(state).resolveInner(pos, -1).name !== 'keyword') return null;
  // Whatever keeps the caps from being listed is shown under Problems.
  const caps = await call(listCaps, { path }).catch(() => []);
  return {
    from: context.matchBefore(/[\w-]*/)!.from,
    options: caps.map(({ name, description }) => ({ label: name, info: description })),
    validFor: /^[\w-]*$/,
  };
}
