import { autocompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import { bracketMatching } from '@codemirror/language';
import { lintKeymap } from '@codemirror/lint';
import { search, searchKeymap } from '@codemirror/search';
import { EditorState } from '@codemirror/state';
import { EditorView, highlightActiveLineGutter, keymap } from '@codemirror/view';

import { codeLook } from '../common/code-look.js';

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
      history(),
      search({ top: true }),
      bracketMatching(),
      highlightActiveLineGutter(),
      autocompletion({ icons: false }),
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
