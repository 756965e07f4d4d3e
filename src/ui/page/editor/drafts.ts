import * as v from 'valibot';

const DraftSchema = v.object({
  format: v.literal(1),
  text: v.string(),
  /** The file as it was when the edits began, which a later merge needs. */
  base: v.object({ kind: v.literal('text'), text: v.string(), version: v.string() }),
});
export type EditorDraft = Omit<v.InferOutput<typeof DraftSchema>, 'format'>;

/** Unsaved edits, kept in the browser. */
export class Drafts {
  private readonly prefix: string;

  /** The users of a browser, and projects that are served one after another, share its storage. */
  constructor(user: string, folder: string) {
    this.prefix = `capdag.draft:${user}:${folder}//`;
  }

  paths(): string[] {
    return Object.keys(localStorage).flatMap((key) => this.pathOf(key) ?? []);
  }

  get(path: string): EditorDraft | undefined {
    const stored: unknown = JSON.parse(localStorage.getItem(this.prefix + path) ?? 'null');
    return v.is(DraftSchema, stored) ? stored : undefined;
  }

  /** False if the browser has no room for it. */
  set(path: string, draft: EditorDraft): boolean {
    try {
      localStorage.setItem(this.prefix + path, JSON.stringify({ format: 1, ...draft }));
      return true;
    } catch {
      return false;
    }
  }

  delete(path: string): void {
    localStorage.removeItem(this.prefix + path);
  }

  onChangeInOtherTab(listener: (path: string) => void): void {
    addEventListener('storage', ({ key }) => {
      const path = this.pathOf(key ?? '');
      if (path !== undefined) listener(path);
    });
  }

  private pathOf(key: string): string | undefined {
    return key.startsWith(this.prefix) ? key.slice(this.prefix.length) : undefined;
  }
}
