/**
 * The seconds that an HTTP response asks for in `Retry-After`. A date there is measured from the
 * response's own `Date`, since the server's clock may differ from this one.
 */
export function retryAfterOf(headers: { get(name: string): unknown }): number | undefined {
  const stated = String(headers.get('retry-after')).trim();
  if (/^\d+(\.\d+)?$/.test(stated)) return Number(stated);
  const sent = timeOf(String(headers.get('date')));
  const ms = timeOf(stated) - (Number.isNaN(sent) ? Date.now() : sent);
  return Number.isNaN(ms) ? undefined : Math.max(0, Math.ceil(ms / 1000));
}

/** One of HTTP's three forms of date names no zone, and `Date.parse` would take it for local time. */
function timeOf(date: string): number {
  if (!/^[a-z]{3}.*\d\d:\d\d:\d\d/i.test(date)) return NaN;
  return Date.parse(/:\d\d \d{4}$/.test(date) ? `${date} GMT` : date);
}
