/** Set on `globalThis` while a flow's module loads, so that every copy of the library sees it. */
const GUARD = Symbol.for('capdag.flow.run-guard');

/** Has `run` call `refuse` in place of running anything. Returns a function that undoes that. */
export function refuseRuns(refuse: () => void): () => void {
  Object.assign(globalThis, { [GUARD]: refuse });
  return () => void Reflect.deleteProperty(globalThis, GUARD);
}

/** While runs are refused, a promise that never settles, so that the module goes no further. */
export function refusedRun(): Promise<never> | undefined {
  const refuse = (globalThis as { [GUARD]?: () => void })[GUARD];
  return refuse && new Promise(() => refuse());
}
