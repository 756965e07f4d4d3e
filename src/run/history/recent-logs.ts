import type { ItemPlace } from '../../events/events.js';

const MAX_CHARACTERS = 1 << 23;
/** What a line or an item takes in memory besides its text. */
const OVERHEAD = 32;

type OfCall = Partial<ItemPlace> & { readonly step?: string | undefined };

/** What each call has logged, in case it fails. No event tells of a success, so the least recent go first. */
export class RecentLogs {
  private readonly byCall = new Map<string, { readonly lines: string[]; size: number }>();
  private size = 0;

  add(call: OfCall, line: string): void {
    const key = callKey(call);
    const entry = this.remove(key) ?? { lines: [], size: key.length + OVERHEAD };
    // A feed is one call that logs for days.
    if (entry.size > MAX_CHARACTERS / 2) {
      for (const old of entry.lines.splice(0, entry.lines.length >> 1))
        entry.size -= old.length + OVERHEAD;
    }
    entry.lines.push(line);
    entry.size += line.length + OVERHEAD;
    this.byCall.set(key, entry);
    this.size += entry.size;
    if (this.size <= MAX_CHARACTERS) return;
    for (const oldest of this.byCall.keys()) {
      if (oldest === key || this.size <= MAX_CHARACTERS * 0.9) break;
      this.remove(oldest);
    }
  }

  take(call: OfCall): string[] {
    return (this.size > 0 && this.remove(callKey(call))?.lines) || [];
  }

  private remove(key: string): { readonly lines: string[]; size: number } | undefined {
    const entry = this.byCall.get(key);
    this.byCall.delete(key);
    this.size -= entry?.size ?? 0;
    return entry;
  }
}

/** Tells calls apart, in events and in their stored form. */
export function callKey({
  step,
  item,
  source,
}: {
  step?: unknown;
  item?: unknown;
  source?: unknown;
}): string {
  return [step, item, source].join(' ');
}
