/**
 * Strikes off whoever might move, given who is still taken to be stuck, until nothing changes.
 * Those who are left never can.
 */
export function keepStuck<T>(suspects: Set<T>, isStuck: (suspect: T) => boolean): void {
  for (let before = Infinity; suspects.size < before;) {
    before = suspects.size;
    for (const suspect of suspects) if (!isStuck(suspect)) suspects.delete(suspect);
  }
}
