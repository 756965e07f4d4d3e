/**
 * Puts producers before their readers, and otherwise keeps the order given. If steps need each
 * other, `cycle` has the nodes of one circle, and the order ignores the edge that closes it.
 */
export function dependencyOrder<T>(
  steps: readonly T[],
  makes: (step: T) => readonly string[],
  reads: (step: T) => readonly string[],
): { order: T[]; cycle: string[] | undefined } {
  const producers = new Map<string, T>();
  for (const step of steps) for (const node of makes(step)) producers.set(node, step);
  const states = new Map<T, 'open' | 'done'>();
  const order: T[] = [];
  let cycle: string[] | undefined;
  // An explicit stack, because a chain may be longer than the call stack is deep.
  const stack: { step: T; via: string; pending: Iterator<string, undefined> }[] = [];
  const open = (step: T, via: string): void => {
    states.set(step, 'open');
    stack.push({ step, via, pending: reads(step).values() });
  };
  for (const first of steps) {
    if (!states.has(first)) open(first, '');
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const node = top.pending.next().value;
      if (node === undefined) {
        states.set(top.step, 'done');
        order.push(stack.pop()!.step);
        continue;
      }
      const producer = producers.get(node);
      if (producer === undefined) continue;
      if (!states.has(producer)) open(producer, node);
      else if (states.get(producer) === 'open' && cycle === undefined) {
        const inner = stack.slice(stack.findIndex(({ step }) => step === producer) + 1);
        cycle = [node, ...inner.map(({ via }) => via).reverse()];
      }
    }
  }
  return { order, cycle };
}
