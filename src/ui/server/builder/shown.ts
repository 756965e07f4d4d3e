import { join } from 'node:path';

import type { Draft } from '../../../assist/build/build.js';
import type { BuildEvent } from '../../../assist/build/events.js';
import { causeIn, describeCall, withoutMarks } from '../../../assist/build/wording.js';
import { clipped, decodeIfText } from '../../../assist/data-text.js';
import { escapeControls } from '../../../events/escape.js';
import type { BuildEntry, ShownDraft } from '../../api/builder.js';

/* A build's events, code and drafts, in the form that the page shows. */

const MAX_DATA_CHARACTERS = 4000;

export class BuildLog {
  readonly entries: BuildEntry[] = [];
  tokens = 0;
  private isMidReply = false;

  take(event: BuildEvent): void {
    const { entries } = this;
    if (event.type === 'text') {
      const start = this.isMidReply ? entries.pop()!.text : '';
      entries.push({ kind: 'reply', text: start + event.text });
    } else if (event.type === 'reply') {
      this.tokens += event.reply.tokens.input + event.reply.tokens.output;
    } else if (event.type === 'call') {
      entries.push({ kind: 'call', text: describeCall(event.call), isDone: false });
    } else if (event.type === 'result') {
      const at = entries.findLastIndex(({ kind }) => kind === 'call');
      const failed = event.result.isError && { cause: causeIn(event.result.text) };
      entries[at] = { kind: 'call', text: entries[at]!.text, isDone: true, ...failed };
    } else if (event.type === 'notice') {
      entries.push({ kind: 'notice', text: `Asking again: ${event.message}` });
    } else if (event.type === 'change') {
      entries.push({ kind: 'request', text: event.text, samples: [] });
    }
    this.isMidReply = event.type === 'text';
  }
}

/** Characters that could hide or reorder code are spelled out. */
export function shownCode<File extends { path: string; text: string }>(
  file: File,
  folder: string,
): File {
  const text = file.text.trimEnd().split(/\r?\n/).map(escapeControls).join('\n');
  return { ...file, path: join(folder, file.path), text };
}

export function shownDraft(draft: Draft, folder: string): ShownDraft {
  const changes = draft.changes.map(({ path, before, after, isTestData }) => {
    const shown = (bytes: Buffer | undefined): string => {
      const text = bytes ? (decodeIfText(bytes) ?? `[${bytes.length} bytes, not text]`) : '';
      return isTestData ? clipped(text, MAX_DATA_CHARACTERS) : text;
    };
    const kind = before ? (after ? 'changed' : 'removed') : 'new';
    return {
      path: join(folder, path),
      kind,
      before: shown(before),
      after: shown(after),
      isTestData,
    } as const;
  });
  const machine = join(folder, draft.machine);
  changes.sort((a, b) => Number(b.path === machine) - Number(a.path === machine));
  return { ...draft, machine, result: withoutMarks(draft.result), changes };
}
