import { useSyncExternalStore } from 'react';

import { type FileContent, readFile } from '../../api/files.js';
import { call } from '../common/client.js';
import { useSession } from '../common/session.js';
import { isWithin } from './address.js';
import { type EditorDraft, Drafts } from './drafts.js';
import { EditedFile } from './edited-file.js';
import { toEdited } from './line-ends.js';

/** The text files that this tab has opened. They outlast the screen, with their undo histories. */
class EditedFiles {
  private readonly files = new Map<string, EditedFile>();
  private readonly drafts: Drafts;
  /** Those whose drafts the browser has no room for. */
  private readonly unkept = new Set<string>();
  private readonly listeners = new Set<() => void>();
  /** How often each has got another saved text. */
  private readonly saves = new Map<string, number>();
  private changes = 0;
  private isFollowingOtherTab = false;

  constructor(user: string, folder: string) {
    this.drafts = new Drafts(user, folder);
    this.drafts.onChangeInOtherTab((path) => {
      this.isFollowingOtherTab = true;
      this.files.get(path)?.reset(this.drafts.get(path));
      this.isFollowingOtherTab = false;
      this.announce();
    });
    addEventListener('beforeunload', (event) => this.unkept.size > 0 && event.preventDefault());
  }

  get(path: string): EditedFile | undefined {
    return this.files.get(path);
  }

  unsavedPaths(): string[] {
    return [...new Set([...this.drafts.paths(), ...this.unkept])].sort();
  }

  /** It grows whenever a file other than `except` is saved, or is found changed on disk. */
  countSaves(except: string): number {
    return [...this.saves].reduce((sum, [path, count]) => (path === except ? sum : sum + count), 0);
  }

  /** Also for a draft that this tab has not opened. */
  async save(path: string): Promise<void> {
    await this.load(path);
    await this.files.get(path)?.save();
  }

  /** Opens a file, or brings it up to date. Gives null if it is now being edited. */
  async load(path: string): Promise<FileContent | null> {
    if (!this.files.has(path)) {
      const draft = this.drafts.get(path);
      if (draft) this.add(path, draft);
    }
    const file = this.files.get(path);
    if (file) {
      await file.followDisk();
      const { draft, onDisk } = file;
      if (draft || !onDisk || onDisk.kind === 'text' || onDisk.kind === 'missing') return null;
      // It can no longer be edited, as a log that has grown too large, and no edit is at stake.
      this.close(path);
    }
    const base = await call(readFile, { path });
    if (base?.kind !== 'text') return base;
    if (!this.files.has(path)) this.add(path, { base, text: toEdited(base.text) });
    return null;
  }

  /** After a file or folder was deleted, or renamed `to` another, where its drafts then go. */
  close(entry: string, to?: string): void {
    for (const path of new Set([...this.files.keys(), ...this.drafts.paths()])) {
      if (!isWithin(entry, path)) continue;
      const draft = this.files.get(path)?.draft ?? this.drafts.get(path);
      this.files.get(path)?.view.destroy();
      this.files.delete(path);
      this.keep(path, undefined);
      if (draft && to !== undefined) this.add(to + path.slice(entry.length), draft);
    }
    this.announce();
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  readonly countChanges = (): number => this.changes;

  private add(path: string, draft: EditorDraft): void {
    let { version } = draft.base;
    const onChange = (): void => {
      if (file.version !== version) this.saves.set(path, (this.saves.get(path) ?? 0) + 1);
      version = file.version;
      if (this.files.get(path) === file && !this.isFollowingOtherTab) this.keep(path, file.draft);
      this.announce();
    };
    const file = new EditedFile(path, draft, onChange);
    this.files.set(path, file);
    if (file.draft) this.keep(path, draft);
    this.announce();
  }

  private keep(path: string, draft: EditorDraft | undefined): void {
    this.unkept.delete(path);
    if (!draft) this.drafts.delete(path);
    else if (!this.drafts.set(path, draft)) this.unkept.add(path);
  }

  private announce(): void {
    this.changes++;
    for (const listener of this.listeners) listener();
  }
}

let ofThisTab: EditedFiles | undefined;

/** The component is rendered again whenever one of the files changes. */
export function useEditedFiles(): EditedFiles {
  const { name, folder } = useSession();
  const files = (ofThisTab ??= new EditedFiles(name, folder));
  useSyncExternalStore(files.subscribe, files.countChanges);
  return files;
}
