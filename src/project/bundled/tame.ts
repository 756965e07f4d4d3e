/**
 * The bundled caps that may run on the host's thread, where nothing could stop one that ran away.
 * So they take no pattern, and do no work of rows times columns. Nor have they a timer or a stream,
 * which could outlive their call.
 */
export const TAME: ReadonlySet<string> = new Set(
  'lines words upper lower join tally count take concat sort sha256 csv-rows json-rows set group'.split(
    ' ',
  ),
);
