/**
 * The bundled caps that may run on the host's thread. They take no pattern, which nothing could
 * stop there if it ran away, and have no timer or stream that could outlive their call.
 */
export const TAME: ReadonlySet<string> = new Set(
  'lines words upper lower join tally count take concat sort sha256 csv-rows json-rows pick set group to-csv'.split(
    ' ',
  ),
);
