const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)[.,](\d+))? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** The fraction is kept apart, since a `Date` would cut it to milliseconds. */
export interface IsoTime {
  readonly wholeMs: number;
  readonly fraction: number;
}

/** Nothing unless it is a date, perhaps with a time. The defaults are midnight and UTC. */
export function isoTime(text: string): IsoTime | undefined {
  const [, day, time = '00:00', fraction = '', zone = 'Z'] = ISO_TIME.exec(text.trim()) ?? [];
  // `Date` would take the 30th of February for a day in March.
  if (day === undefined || new Date(day).getUTCDate() !== Number(day.slice(-2))) return undefined;
  const offset = zone.length === 3 ? `${zone}:00` : zone;
  const wholeMs = Date.parse(`${day}T${time}${offset}`);
  return Number.isNaN(wholeMs) ? undefined : { wholeMs, fraction: Number(`0.${fraction}`) };
}

export function compareTimes(a: IsoTime, b: IsoTime): number {
  return Math.sign(a.wholeMs - b.wholeMs || a.fraction - b.fraction);
}
