import { createHash } from 'node:crypto';

import { TimeSlicer } from '../../async/time-slicer.js';
import { Condition, ignore } from '../../async/waiting.js';
import { toFailure } from '../../events/failure.js';
import { Stored } from '../../values/disk.js';
import type { InputFile, OnUnreadable, WatchedPart } from '../inputs/input.js';
import type { FilesUnderWay } from '../inputs/under-way.js';
import { onDisk, statIfReachable } from '../paths.js';
import type { Journal } from './journal.js';
import { type Notifications, notifyOf } from './notifications.js';
import { isTemporary } from './temporary-names.js';

/** Notifications miss changes on network volumes, behind links and in a flood, so folders are also listed. */
const LISTING_MS = 15_000;
/** A large folder is listed less often, so that listing takes at most this share of the time. */
const LISTING_SHARE = 0.05;
/** Notifications that lag or lose events keep memory for each, so past this many they are started anew. */
const MAX_UNANNOUNCED = 1000;
/** How many files that have gone are remembered, in case their names come again. */
const GONE_KEPT = 10_000;
const FILES_AT_ONCE = 256;

/** What would happen twice if a file were taken twice. Result files are only replaced. */
export interface Repeats {
  readonly appended: boolean;
  readonly printed: boolean;
  /** Some step would run again, and may do more than give its result. */
  readonly effects: boolean;
}

export interface WatchOptions {
  readonly underWay: FilesUnderWay | undefined;
  readonly journal: Journal | undefined;
  readonly repeats: Repeats | undefined;
  /** Nothing need be remembered of this path any more. */
  readonly forget: (path: string) => void;
  readonly onUnreadable: OnUnreadable | undefined;
  readonly note: (message: string) => void;
}

interface Sighting {
  readonly file: InputFile;
  readonly version: string;
  readonly ctimeMs: number;
  readonly atMs: number;
}

/**
 * The files of some folders and globs, each when it has stopped changing.
 *
 *     seen or changed -> settling -> settled -> taken
 */
export class Watcher {
  /** Oldest first. */
  private readonly settling = new Map<string, Sighting>();
  private readonly settled = new Map<string, Sighting>();
  /** For each file that is there, the version that was taken last, or '' if none was. */
  private readonly present = new Map<string, string>();
  /** The files that are there and done, with the digests of those bytes. A journal keeps them instead. */
  private readonly done = new Map<string, { readonly digest?: string | undefined }>();
  private readonly gone = new Set<string>();
  private readonly changed: Condition;
  private notifications: Notifications[] = [];
  /** How many files have gone unannounced since the notifications were started. */
  private unannounced = 0;
  private hasSeenFiles = false;
  private settleTimer: NodeJS.Timeout | undefined;
  private listingTimer: NodeJS.Timeout | undefined;
  private lastTrouble = '';
  private isOpen = true;

  constructor(
    private readonly part: WatchedPart,
    private readonly options: WatchOptions,
  ) {
    this.changed = options.underWay?.changed ?? new Condition();
    for (const path of options.journal?.paths() ?? []) this.present.set(path, '');
    this.subscribe();
  }

  /** The next files, which count as under way. Undefined once it is closed. */
  async read(): Promise<InputFile[] | undefined> {
    while (this.isOpen) {
      const files = this.take();
      if (files.length > 0) return files;
      await this.changed.wait();
    }
  }

  /** Begins the turn of a file from `read`. Returns false if it is left out, which a note says. */
  async begin(file: InputFile): Promise<boolean> {
    const { underWay, journal, repeats, note } = this.options;
    const { path } = file;
    if (isTemporary(file, this.part.listings)) {
      note(`${path} is not taken, since its name is temporary; a glob that ends so would take it`);
      return false;
    }
    const version = this.present.get(path) ?? '';
    const before = statIfReachable(path);
    const digest = repeats?.appended || repeats?.printed ? await this.digestOf(path) : undefined;
    if (digest === undefined && !this.isOpen) return false;
    const earlier = journal?.doneOf(path) ?? this.done.get(path);
    journal?.begin(path, version);
    const finish = (isComplete: boolean): void => {
      const isFinal = isComplete || journal?.hasAppended(path);
      // A file that is not recorded is taken again at the next start.
      if (!isFinal && !repeats?.printed && !repeats?.effects) return;
      // The steps may have read other bytes, if the file was written to meanwhile.
      const now = statIfReachable(path);
      const isUnchanged = now && before && now.ino === before.ino && now.ctimeMs === before.ctimeMs;
      // One that is recorded without a digest is taken again when it is touched.
      const own = isFinal && isUnchanged ? digest : undefined;
      if (journal) journal.finish(path, own);
      else if (now) this.done.set(path, { digest: own });
    };
    const isSame = digest !== undefined && digest === earlier?.digest;
    if (isSame || underWay === undefined) finish(true);
    else underWay.add(path, finish);
    if (isSame) note(`${path} is not taken again, since the same bytes would repeat its lines`);
    else if (earlier && repeats?.appended)
      note(
        `${path} ${earlier.digest ? 'has changed' : 'is taken again'}, and all its lines are added again`,
      );
    return !isSame;
  }

  /** Files that have not been read yet are left for the next run. */
  close(): void {
    this.isOpen = false;
    clearTimeout(this.settleTimer);
    clearTimeout(this.listingTimer);
    this.unsubscribe();
    this.changed.notify();
  }

  /** Lists the folders once changes are being reported, so that none falls between the two. */
  private subscribe(): void {
    this.unsubscribe();
    this.unannounced = 0;
    const onError = (thrown: unknown): void =>
      this.report(`changes may be noticed late: ${toFailure(thrown).message}`, 'notifications');
    this.notifications = this.part.listings
      .flatMap(({ folders }) => folders)
      .map((folder) => notifyOf(folder, (file) => this.look(file), onError));
    Promise.all(this.notifications.map(({ ready }) => ready)).then(() => this.list(), onError);
  }

  private unsubscribe(): void {
    for (const each of this.notifications.splice(0)) each.close().catch(ignore);
  }

  private take(): InputFile[] {
    const { underWay } = this.options;
    const files: InputFile[] = [];
    for (const [path, { file, version }] of this.settled) {
      if (underWay?.isFull || files.length >= FILES_AT_ONCE) break;
      if (underWay?.has(path)) continue;
      this.look(file);
      if (!this.settled.delete(path)) continue;
      this.present.set(path, version);
      underWay?.add(path);
      files.push(file);
    }
    return files;
  }

  /** Nothing if the file cannot be read, which its step will report, or if the watcher is closed. */
  private async digestOf(path: string): Promise<string | undefined> {
    const [hash, slicer] = [createHash('sha256'), new TimeSlicer()];
    try {
      for (const piece of Stored.at(onDisk(path)).open().pieces) {
        hash.update(piece);
        if (slicer.due) await slicer.rest();
        if (!this.isOpen) return undefined;
      }
    } catch {
      return undefined;
    }
    return hash.digest('base64');
  }

  private look(file: InputFile): void {
    if (!this.isOpen) return;
    const { path } = file;
    const stats = statIfReachable(path);
    if (!stats?.isFile()) return this.lose(path);
    this.hasSeenFiles = true;
    const version = `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
    const last = this.settling.get(path) ?? this.settled.get(path);
    // A copy that keeps the original's size and time still moves the time of the last change.
    if (last?.version === version && last.ctimeMs === stats.ctimeMs) return;
    this.settling.delete(path);
    this.settled.delete(path);
    this.gone.delete(path);
    const taken = this.present.get(path) ?? '';
    this.present.set(path, taken);
    if (version === taken || this.options.journal?.isDone(path, version)) return;
    this.settling.set(path, { file, version, ctimeMs: stats.ctimeMs, atMs: performance.now() });
    this.settleTimer ??= setTimeout(() => this.settle(), this.part.settleMs);
  }

  private settle(): void {
    const now = performance.now();
    let waitMs: number | undefined;
    for (const [path, sighting] of this.settling) {
      const leftMs = sighting.atMs + this.part.settleMs - now;
      if (leftMs > 0) {
        waitMs = leftMs;
        break;
      }
      // Whether it has changed unannounced is looked at when it is taken.
      this.settling.delete(path);
      this.settled.set(path, sighting);
    }
    this.settleTimer = waitMs === undefined ? undefined : setTimeout(() => this.settle(), waitMs);
    this.changed.notify();
  }

  private lose(path: string): void {
    this.settling.delete(path);
    this.settled.delete(path);
    this.done.delete(path);
    if (!this.present.delete(path)) return;
    this.gone.add(path);
    if (this.gone.size <= GONE_KEPT * 1.1) return;
    for (const old of this.gone) {
      if (this.gone.size <= GONE_KEPT) break;
      if (this.options.underWay?.has(old)) continue;
      this.gone.delete(old);
      this.options.journal?.forget(old);
      this.options.forget(old);
    }
  }

  private async list(): Promise<void> {
    const [began, slicer] = [performance.now(), new TimeSlicer()];
    const unseen = new Set(this.present.keys());
    const unreadable: string[] = [];
    const onUnreadable: OnUnreadable = (path, failure) => {
      unreadable.push(path);
      if (this.isOpen) this.options.onUnreadable?.(path, failure);
    };
    try {
      for (const listing of this.part.listings) {
        for (const file of (await listing.again(onUnreadable)).files) {
          unseen.delete(file.path);
          this.look(file);
          if (slicer.due) await slicer.rest();
        }
      }
      // A folder that has been empty all along may be a volume that is not mounted yet, whose files have not gone.
      for (const path of this.hasSeenFiles ? unseen : []) {
        if (!this.present.has(path) || statIfReachable(path)) continue;
        if (unreadable.some((folder) => path.startsWith(folder))) continue;
        this.lose(path);
        this.unannounced++;
      }
    } catch (thrown) {
      this.report(toFailure(thrown).message);
    }
    if (!this.isOpen) return;
    const waitMs = Math.max(LISTING_MS, (performance.now() - began) / LISTING_SHARE);
    const next = (): void => {
      if (this.unannounced > MAX_UNANNOUNCED) this.subscribe();
      else this.list().catch(ignore);
    };
    this.listingTimer = setTimeout(next, waitMs);
  }

  private report(message: string, trouble = message): void {
    if (this.isOpen && trouble !== this.lastTrouble) this.options.note(message);
    this.lastTrouble = trouble;
  }
}
