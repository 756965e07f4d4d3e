import { isolateHistory } from '@codemirror/commands';
import { diff } from '@codemirror/merge';
import type { EditorView } from '@codemirror/view';

import type { TextChange } from '../../../notation/text-edit.js';
import { type FileContent, readFile, saveFile, type EditableFile } from '../../api/files.js';
import { call, Refused } from '../common/client.js';
import { callSaving } from '../common/saving.js';
import type { EditorDraft } from './drafts.js';
import { toEdited, toStored } from './line-ends.js';
import { type MergeChoice, merge } from './merge.js';
import { newTextView } from './text-view.js';

/**
 * A text file in the editor. Its text descends from `base`, and follows the disk: a change there
 * is merged in and becomes the base, unless it overlaps an unsaved edit.
 */
export class EditedFile {
  /** It holds the text and the undo history, also while it is not shown. */
  readonly view: EditorView;
  text: string;
  /** Undefined if all is saved. */
  draft: EditorDraft | undefined;
  /** What the disk has instead of `base`: a text that conflicts, or no text at all. */
  onDisk: FileContent | undefined;
  saveError: Error | undefined;
  private base: EditableFile;
  /** Reads and saves take turns, so that an old read cannot undo a save. */
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly path: string,
    { base, text }: EditorDraft,
    private readonly onChange: () => void,
  ) {
    [this.base, this.text] = [base, text];
    this.view = newTextView(path, text, () => {
      this.text = this.view.state.doc.toString();
      this.changed();
    });
    this.findDraft();
  }

  /** Of the text that was last read or saved. */
  get version(): string {
    return this.base.version;
  }

  /** One step of the undo history. */
  edit(changes: readonly TextChange[]): void {
    this.view.dispatch({
      changes: changes.map(({ start, end, text }) => ({ from: start, to: end, insert: text })),
      annotations: isolateHistory.of('full'),
    });
  }

  /** Takes over the draft of another tab, or with none goes back to the saved text. */
  reset(draft?: EditorDraft): void {
    this.base = draft?.base ?? this.base;
    this.setText(draft?.text ?? toEdited(this.base.text));
    this.changed();
  }

  followDisk(): Promise<void> {
    return this.inTurn(() => this.read());
  }

  save(): Promise<void> {
    return this.inTurn(async () => {
      try {
        await this.read();
        await this.write();
        this.saveError = undefined;
      } catch (thrown) {
        this.saveError = thrown as Error;
        throw thrown;
      } finally {
        this.changed();
      }
    });
  }

  /** Ends a conflict. The side that is not kept is one undo away. */
  resolve(choice: MergeChoice): void {
    const theirs = this.onDisk;
    if (theirs?.kind !== 'text') return;
    const { text } = this.mergedWith(theirs, choice);
    [this.base, this.onDisk, this.saveError] = [theirs, undefined, undefined];
    if (choice === 'mine') this.setText(toEdited(theirs.text));
    this.setText(text);
    this.changed();
  }

  mergedWith(theirs: EditableFile, choice: MergeChoice): ReturnType<typeof merge> {
    return merge(toEdited(this.base.text), this.text, toEdited(theirs.text), choice);
  }

  private async read(): Promise<void> {
    const { path, base, onDisk } = this;
    const found = await call(readFile, { path, known: base.version });
    if (this.base !== base || (!found && !onDisk)) return;
    this.onDisk = found ?? undefined;
    if (found?.kind === 'text' && !this.mergedWith(found, 'theirs').hasOverlap)
      this.resolve('theirs');
    else if (JSON.stringify(this.onDisk) !== JSON.stringify(onDisk)) this.changed();
  }

  private async write(): Promise<void> {
    const { path, base, onDisk } = this;
    if (onDisk && onDisk.kind !== 'missing') {
      const message = `${path} was not saved, since it has changed on disk`;
      throw new Refused({ kind: 'Conflict', message });
    }
    if (!onDisk && !this.draft) return;
    const text = toStored(this.text, base.text);
    const { version } = await callSaving(saveFile, {
      path,
      text,
      version: onDisk ? undefined : base.version,
    });
    [this.base, this.onDisk] = [{ kind: 'text', text, version }, undefined];
  }

  /** Changes only what differs, so that the cursor stays where it was. */
  private setText(text: string): void {
    this.edit(
      diff(this.text, text, { timeout: 100 }).map(({ fromA, toA, fromB, toB }) => ({
        start: fromA,
        end: toA,
        text: text.slice(fromB, toB),
      })),
    );
  }

  private changed(): void {
    this.findDraft();
    this.onChange();
  }

  private findDraft(): void {
    const { base, text } = this;
    this.draft = toStored(text, base.text) === base.text ? undefined : { base, text };
  }

  private inTurn(task: () => Promise<void>): Promise<void> {
    const turn = this.lastTurn.then(task);
    this.lastTurn = turn.catch(() => {});
    return turn;
  }
}
