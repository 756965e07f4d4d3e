/** A shorter run would gain nothing, and most of Node's own modules have been loaded by then. */
const DELAY_MS = 20;

type Change = readonly [flag: string, usual: string];

/**
 * The optimising compiler of Node 20 starts so eagerly that it takes up to a third of a short run's
 * CPU from the work. Later releases do not have this flag.
 */
const PATIENT_COMPILER: Change[] = process.versions.v8.startsWith('11.')
  ? [['--interrupt-budget=500000', '--interrupt-budget=67584']]
  : [];

/**
 * Sets V8's flags for work on many items, and any further ones, after a moment. Every change of a
 * flag makes V8 refuse its code caches, so at the start it would double the time that Node takes.
 */
export function tuneV8(...more: readonly Change[]): void {
  const changes = [...PATIENT_COMPILER, ...more];
  if (changes.length === 0) return;
  setTimeout(() => {
    const { setFlagsFromString } = process.getBuiltinModule('node:v8');
    for (const [flag, usual] of changes) {
      setFlagsFromString(flag);
      // Our code cache is written at the exit, and must be made under the flags of the next start.
      process.prependListener('exit', () => setFlagsFromString(usual));
    }
  }, DELAY_MS).unref();
}
