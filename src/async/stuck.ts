/**
 * Finds a deadlock: removes each suspect that could move if those already removed did, until nothing changes.
 * The suspects that are left wait only for one another.
 */
export function keepStuck<T>(suspects: Set<T>, isStuck: (suspect: T) => boolean): void {
  for (let before = Infinity; suspects.size < before;) {
    before = suspects.size;
    for (const suspect of suspects) if (!isStuck(suspect)) suspects.delete(suspect);
  }
}
