import { Cron, CronPattern } from 'croner';

import { Failure } from '../events/failure.js';

const DAY_MS = 86_400_000;
const CRON_HINT = 'write minute, hour, day, month and weekday, as in "30 2 * * *"';
/** By default, daylight saving would skip or repeat the 02:30 of "30 2,14 * * *". */
const OPTIONS = { mode: '5-or-6-parts', fixedTimeRule: 'no-wildcard' } as const;

export function hostZone(): string {
  return new Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC';
}

/** When the turns of a schedule are. Every time is in milliseconds since 1970. */
export class Timing {
  private readonly cron: Cron;
  /** For set times only: the same times, on a clock that has no daylight saving. */
  private readonly steadyCron: Cron | undefined;
  private readonly clockFace: Intl.DateTimeFormat;

  /** Throws a failure of the kind `InvalidZone` or `InvalidCron`. */
  constructor(
    readonly expression: string,
    readonly zone = hostZone(),
  ) {
    try {
      // Swedish writes a time as 2027-01-31 09:05:00.
      const style = { dateStyle: 'short', timeStyle: 'medium', timeZone: zone } as const;
      this.clockFace = new Intl.DateTimeFormat('sv-SE', style);
    } catch {
      const hint = 'use a name such as "Europe/Rome", "America/New_York" or "UTC"';
      throw new Failure({ kind: 'InvalidZone', message: `"${zone}" is no time zone`, hint });
    }
    const refusal = (cause: string): Failure =>
      new Failure({ kind: 'InvalidCron', message: `"${expression}" ${cause}`, hint: CRON_HINT });
    // Croner would take this for a date.
    if (expression.includes(':')) throw refusal('is no cron expression');
    try {
      this.cron = new Cron(expression, { ...OPTIONS, timezone: zone });
      const { isFixedTime } = new CronPattern(expression, zone, OPTIONS);
      if (isFixedTime) this.steadyCron = new Cron(expression, { ...OPTIONS, utcOffset: 0 });
    } catch (thrown) {
      const cause = (thrown as Error).message.replace(/^Cron\w*: /, '');
      const isLength = /\bparts\b/.test(cause);
      throw refusal(isLength ? 'does not have five or six fields' : `is not valid: ${cause}`);
    }
    if (this.cron.nextRun() === null) throw refusal('names a day that never comes');
  }

  /** The first turn that is later than `time`. */
  after(time: number): number {
    const next = this.cron.nextRun(new Date(time))?.getTime() ?? Infinity;
    return Math.min(next, this.droppedAfter(time));
  }

  /** The last turn that is not later than `time`. */
  upTo(time: number): number {
    const nextSecond = new Date((Math.floor(time / 1000) + 1) * 1000);
    const last = this.cron.previousRuns(1, nextSecond)[0]?.getTime();
    if (last === undefined) return -Infinity;
    const dropped = this.droppedAfter(last);
    return dropped <= time ? dropped : last;
  }

  next(count: number, time: number): number[] {
    let last = time;
    return Array.from({ length: count }, () => (last = this.after(last)));
  }

  /** As in "2027-01-31 09:05", with seconds if the expression has them. */
  shown(time: number): string {
    const hasSeconds = this.expression.trim().split(/\s+/).length > 5;
    return this.clockFace.format(time).slice(0, hasSeconds ? undefined : -3);
  }

  /**
   * What `{date}` and `{time}` stand for. A time that comes again as daylight saving ends has its
   * offset the second time, so that two turns never give their results one name.
   */
  placeholdersAt(instant: number): { date: string; time: string } {
    const face = this.clockFace.format(instant);
    const [date = '', time = ''] = face.split(' ');
    const offset = this.offsetAt(instant);
    const setBack = this.offsetAt(instant - DAY_MS) - offset;
    if (setBack <= 0 || this.clockFace.format(instant - setBack) !== face) return { date, time };
    const size = new Date(Math.abs(offset)).toISOString().slice(11, 16);
    return { date, time: `${time}${offset < 0 ? '-' : '+'}${size}` };
  }

  /**
   * Croner moves a set time in a gap to the gap's end, but drops it if that is midnight, as in
   * America/Nuuk. This is that midnight if the next set time is such a one, and otherwise Infinity.
   */
  private droppedAfter(time: number): number {
    const face = this.steadyCron?.nextRun(new Date(time + this.offsetAt(time)))?.getTime();
    if (face === undefined) return Infinity;
    const midnight = (Math.floor(face / DAY_MS) + 1) * DAY_MS;
    const end = midnight - this.offsetAt(midnight + DAY_MS);
    const gap = this.offsetAt(end) - this.offsetAt(end - 1000);
    return midnight - face <= gap ? end : Infinity;
  }

  private offsetAt(time: number): number {
    const face = this.clockFace.format(time).replace(' ', 'T');
    return Date.parse(`${face}Z`) - Math.floor(time / 1000) * 1000;
  }
}
