import { createHash } from 'node:crypto';
import { appendFileSync, openSync } from 'node:fs';
import { join } from 'node:path';

import type { CommandEvent } from '../../events/command-events.js';
import type { Failure } from '../../events/failure.js';
import { masked } from '../../events/secrets.js';
import { type ObservedRow, type Observer, ROOT_ROW } from '../../execute/observer.js';
import type { Step } from '../../plan/machine.js';
import type { MachinePlan, MapUnit } from '../../plan/plan.js';
import { withCommas } from '../../report/format.js';
import type { Item } from '../../values/item.js';
import { batchesIn, type WholeValue } from '../../values/value.js';
import type { Refusal } from '../api/endpoint.js';
import { BYTES_FILE, type CallEnd, RECORDS_FILE, type TraceRecord } from './format.js';
import { Outline } from './outline.js';

const MAX_VALUES = 100_000;
const MAX_BYTES = 256 << 20;
const MAX_PRINTED_CHARACTERS = 4 << 20;
const MAX_NOTES = 200;

interface RecorderHooks {
  /** Nothing more is recorded, so that what there is stays true. */
  readonly onLimit: (what: string) => void;
  /** A node has so many items now, over all of its rows. */
  readonly onItems: (count: number) => void;
}

/** Writes down all that a run makes. It writes at once, so that a kill loses nothing. */
export class TraceRecorder implements Observer {
  private readonly records: number;
  private readonly bytes: number;
  private outline: Outline | undefined;
  private readonly depths = new Map([[ROOT_ROW, 0]]);
  /** The values that have been written or begun, each as its row and its node. */
  private readonly written = new Set<string>();
  private readonly items = new Map<string, number>();
  private readonly failures = new Set<string>();
  private readonly used = { values: 0, bytes: 0, printed: 0, notes: 0 };
  private isFull = false;

  constructor(
    folder: string,
    private readonly hooks: RecorderHooks,
  ) {
    this.records = openSync(join(folder, RECORDS_FILE), 'a');
    this.bytes = openSync(join(folder, BYTES_FILE), 'a');
  }

  planned(plan: MachinePlan): void {
    const { nodes, steps } = (this.outline = new Outline(plan));
    this.add({ type: 'plan', nodes: [...nodes.values()], steps });
  }

  began(map: MapUnit, row: ObservedRow): void {
    this.depths.set(row.id, map.body.depth);
    this.add({ type: 'row', map: this.outline!.maps.get(map)!, ...row });
  }

  streamed(node: string, row: string, items: readonly Item[]): void {
    if (!this.isMadeIn(node, row)) return;
    this.written.add(`${row} ${node}`);
    for (const item of items) this.addValue(node, row, item);
  }

  unwanted(node: string, row: string): void {
    this.add({ type: 'unwanted', node, row });
  }

  completed(node: string, row: string, value: WholeValue): void {
    if (!this.isMadeIn(node, row) || this.written.has(`${row} ${node}`)) return;
    for (const batch of batchesIn(value)) {
      this.streamed(node, row, batch.items);
      batch.release();
      if (this.isFull) break;
    }
  }

  failed(step: Step, row: string, failure: Failure): void {
    this.failures.add(failure.message);
    const call = { step: this.outline!.placeOf(step), row };
    this.add({ type: 'call', ...call, end: 'failed', failure: refusalOf(failure) });
  }

  left(step: Step, row: string): void {
    this.ended(step, row, 'left');
  }

  readonly onEvent = (event: CommandEvent): void => {
    switch (event.type) {
      case 'skipped':
        return this.ended(event, event.row ?? ROOT_ROW, 'skipped');
      case 'dropped':
        if (event.row !== undefined) this.add({ type: 'dropped', row: event.row });
        // A call's failure is told right after this. A map's own, as of a zip, is told only here.
        return queueMicrotask(() => {
          if (!this.failures.has(event.failure.message)) this.problem(event.failure);
        });
      case 'step': {
        const [step, calls] = [this.outline!.placeOf(event), event.runs.reused];
        return void (calls > 0 && this.add({ type: 'reused', step, calls }));
      }
      case 'log': {
        const { index, row = ROOT_ROW, message } = event;
        if (index === undefined) return this.note(message);
        if ((this.used.printed += message.length + 100) > MAX_PRINTED_CHARACTERS)
          return this.fill(`printed more than ${MAX_PRINTED_CHARACTERS >> 20} MiB`);
        const step = this.outline!.placeOf({ index });
        return this.add({ type: 'call', step, row, printed: masked(message) });
      }
      case 'stderr':
        return this.note(event.line);
      case 'note':
        return this.note(event.message);
      case 'crashed':
        return this.problem(event.failure);
      default:
    }
  };

  note(text: string): void {
    if (++this.used.notes > MAX_NOTES + 1) return;
    const shown = this.used.notes > MAX_NOTES ? 'later messages are left out' : masked(text);
    this.write({ type: 'note', text: shown.slice(0, 2000) });
  }

  problem(failure: Failure): void {
    this.failures.add(failure.message);
    this.write({ type: 'problem', problem: refusalOf(failure) });
  }

  private ended(step: Pick<Step, 'index'>, row: string, end: CallEnd): void {
    this.add({ type: 'call', step: this.outline!.placeOf(step), row, end });
  }

  private isMadeIn(node: string, row: string): boolean {
    return this.outline!.nodes.get(node)?.maps.length === this.depths.get(row);
  }

  private addValue(node: string, row: string, item: Item): void {
    const { used } = this;
    if (++used.values > MAX_VALUES) this.fill(`made more than ${withCommas(MAX_VALUES)} values`);
    if (this.isFull) return;
    const [offset, hash] = [used.bytes, createHash('sha256')];
    for (const piece of item.pieces()) {
      if ((used.bytes += piece.length) > MAX_BYTES)
        return this.fill(`made more than ${MAX_BYTES >> 20} MiB of values`);
      appendFileSync(this.bytes, piece);
      hash.update(piece);
    }
    const { isSequence } = this.outline!.nodes.get(node)!;
    const file = item.meta?.filename as string | undefined;
    const range = [offset, used.bytes - offset] as const;
    const digest = hash.digest('base64').slice(0, 22);
    this.add({ type: 'value', node, row, place: item.place, range, digest, file });
    if (!isSequence) return;
    this.items.set(node, (this.items.get(node) ?? 0) + 1);
    this.hooks.onItems(this.items.get(node)!);
  }

  private fill(what: string): void {
    if (this.isFull) return;
    this.isFull = true;
    this.hooks.onLimit(what);
  }

  private add(record: TraceRecord): void {
    if (!this.isFull) this.write(record);
  }

  private write(record: TraceRecord): void {
    appendFileSync(this.records, `${JSON.stringify(record)}\n`);
  }
}

function refusalOf({ kind, message, context, hint, step }: Failure): Refusal {
  return {
    kind,
    message: step === undefined ? message : `step ${step}: ${message}`,
    context,
    hint,
  };
}
