import { StateEffect, StateField } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView } from '@codemirror/view';

const setHighlight = StateEffect.define<DecorationSet>();
const MARK = Decoration.mark({ class: 'cm-highlighted' });

export const highlighting = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { changes, effects }) =>
    effects.find((effect) => effect.is(setHighlight))?.value ?? marks.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

/** Marks a span, and scrolls to it unless the user is typing. The cursor stays where it is. */
export function highlight(
  view: EditorView,
  span: { start: number; end: number } | undefined,
): void {
  const isShown = span !== undefined && span.end <= view.state.doc.length;
  const marks = Decoration.set(isShown ? [MARK.range(span.start, span.end)] : []);
  const scroll =
    isShown && !view.hasFocus ? [EditorView.scrollIntoView(span.start, { yMargin: 40 })] : [];
  view.dispatch({ effects: [setHighlight.of(marks), ...scroll] });
}
