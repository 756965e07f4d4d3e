import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import { maxWorkersIn } from '../execute/map/window.js';
import type { ExecuteOptions } from '../execute/options.js';
import {
  type BoundInput,
  type FileListing,
  type InputFile,
  isWatched,
} from '../io/inputs/input.js';
import type { ReadOptions } from '../io/inputs/open.js';
import { noPartner } from '../io/inputs/pairing.js';
import { FilesUnderWay } from '../io/inputs/under-way.js';
import type { Journal } from '../io/watch/journal.js';
import type { Repeats } from '../io/watch/watcher.js';
import { fileMapOf } from '../plan/layout/file-maps.js';
import { nodesReadBy } from '../plan/machine.js';
import type { MachinePlan, MapUnit } from '../plan/plan.js';
import type { Source } from '../values/item.js';
import type { Prepared } from './prepare.js';

/** A stop finishes the files that are under way, so a watched folder's backlog waits outside. */
const FILES_UNDER_WAY = 64;

/** Connects the inputs' files with the executor: those that are left out, and those whose turn ends. */
export class ArrivingFiles {
  private readonly onFileEnd = new Map<MapUnit, (file: Source, hasSucceeded: boolean) => void>();
  private readonly underWay: FilesUnderWay[] = [];
  private readonly unreadable = new Set<string>();
  private count: ((failure: Failure, input: string) => void) | undefined;

  constructor(
    private readonly prepared: Prepared,
    private readonly journal: Journal | undefined,
    private readonly emit: Emit<CommandEvent>,
  ) {
    const { plan, pairings, unreadable } = prepared;
    const [failure] = unreadable.values();
    const pairsByName = pairings.length > 0 && pairings.every(({ by }) => by === 'name');
    if (failure && hasZip(plan) && !pairsByName)
      throw failure.with({ hint: 'items pair by position here, so no folder can be left out' });
  }

  /** For the executor, which calls `onDropsCounted` before it reads any input. */
  get options(): Pick<ExecuteOptions, 'onFileEnd' | 'onDropsCounted'> {
    const onDropsCounted = (count: (failure: Failure, input: string) => void): void => {
      this.count = count;
      for (const [path, failure] of this.prepared.unreadable) this.leaveOutFolder(path, failure);
      for (const each of this.prepared.pairings.flatMap(({ unpaired }) => unpaired))
        this.drop(each.input, each.file, undefined, noPartner([each]));
    };
    return { onFileEnd: this.onFileEnd, onDropsCounted };
  }

  noteDropped({ input }: Failure): void {
    if (input && 'path' in input)
      for (const each of this.underWay) each.noteDroppedItem(input.path);
  }

  /** What is needed to read an input whose files come during the run. */
  optionsFor(
    input: BoundInput,
  ): Pick<ReadOptions, 'underWay' | 'journal' | 'repeats' | 'drop' | 'onUnreadable'> {
    const { plan, spec } = this.prepared;
    if (!isWatched(input) && !input.parts.some(({ kind }) => kind === 'list')) return {};
    const journal = isWatched(input) ? this.journal : undefined;
    // Leaving a file out would shift the pairs of a zip.
    const drop = spec.keepGoing && !hasZip(plan) ? this.drop.bind(this, input.name) : undefined;
    const onUnreadable = this.leaveOutFolder.bind(this);
    const repeats = repeatedBy(this.prepared);
    const map = fileMapOf(plan, input.name);
    if (map === undefined || map.sources.length > 1) return { repeats, drop, onUnreadable };
    const underWay = new FilesUnderWay(
      Math.max(FILES_UNDER_WAY, 2 * (spec.jobs ?? 0), 2 * maxWorkersIn(plan.root)),
    );
    this.underWay.push(underWay);
    this.onFileEnd.set(map, ({ path }, hasSucceeded) => underWay.end(path, hasSucceeded));
    return { underWay, journal, repeats, drop, onUnreadable };
  }

  /** Without `keepGoing`, only a watched folder gets here, whose later listings may succeed. */
  private leaveOutFolder(path: string, failure: Failure): void {
    if (this.unreadable.has(path)) return;
    this.unreadable.add(path);
    const { spec, inputs } = this.prepared;
    if (!spec.keepGoing) return this.emit({ type: 'note', message: failure.message });
    const { name } = inputs.find((input) => hasSearched(input, path)) ?? inputs[0]!;
    this.drop(name, { path, name: path }, undefined, failure);
  }

  /** Reports a file as dropped by the first step that reads it. */
  private drop(input: string, file: InputFile, item: number | undefined, cause: Failure): void {
    const { name, index, cap } = this.prepared.plan.machine.steps.find((step) =>
      nodesReadBy(step).includes(input),
    )!;
    const [urn, source] = [cap.urn.toString(), file.path];
    const failure = cause.with({ step: name, source, input: { path: source } });
    this.emit({ type: 'dropped', step: name, index, urn, item, source, failure });
    this.count!(failure, input);
  }
}

function hasZip({ root }: MachinePlan): boolean {
  return root.units.some((unit) => unit.kind === 'map' && unit.sources.length > 1);
}

function hasSearched({ parts }: BoundInput, folder: string): boolean {
  return parts
    .flatMap((part) =>
      part.kind === 'watched' ? part.listings : 'folders' in part ? [part as FileListing] : [],
    )
    .some(({ folders }) => folders.some(({ root }) => folder.startsWith(root)));
}

function repeatedBy({ plan, spec, toFiles }: Prepared): Repeats {
  const alwaysRun = [...(plan.notResumable?.values() ?? [])];
  return {
    appended: spec.append === true,
    printed: !toFiles,
    effects: !spec.resume || alwaysRun.some((why) => why !== 'built in' && why !== 'quick'),
  };
}
