import type { TextChange } from '../../src/notation/text-edit.js';

export function applyChanges(text: string, changes: readonly TextChange[]): string {
  let [result, from] = ['', 0];
  for (const change of changes) {
    result += text.slice(from, change.start) + change.text;
    from = change.end;
  }
  return result + text.slice(from);
}
