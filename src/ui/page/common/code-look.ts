import './code-look.css';

import { syntaxHighlighting } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { EditorView, highlightSpecialChars, lineNumbers } from '@codemirror/view';
import { classHighlighter } from '@lezer/highlight';

import { languageOf } from './languages.js';

/** How every CodeMirror view of a file looks. */
export function codeLook(path: string): Extension {
  return [
    languageOf(path),
    syntaxHighlighting(classHighlighter),
    lineNumbers(),
    highlightSpecialChars(),
    EditorView.lineWrapping,
  ];
}
