import { syncBuiltinESMExports } from 'node:module';

export type Call = (...args: unknown[]) => unknown;

/** Functions of Node that are changed for a while, for `require` and `import` alike. */
export class Patches {
  private readonly swaps: { apply(): void; undo(): void }[] = [];
  private isOn = false;

  add(
    owner: object,
    name: string,
    change: (original: Call, args: unknown[], self: unknown) => unknown,
  ): void {
    const original = Reflect.get(owner, name) as Call;
    const isOwn = Object.hasOwn(owner, name);
    // A library may keep the changed function for good.
    const changed = new Proxy(original, {
      apply: (_, self, args: unknown[]) =>
        this.isOn ? change(original.bind(self), args, self) : original.apply(self, args),
    });
    const swap = {
      apply: () => Reflect.set(owner, name, changed),
      undo: () =>
        isOwn ? Reflect.set(owner, name, original) : Reflect.deleteProperty(owner, name),
    };
    this.swaps.push(swap);
    if (this.isOn) swap.apply();
  }

  turn(isOn: boolean): void {
    this.isOn = isOn;
    for (const swap of this.swaps) swap[isOn ? 'apply' : 'undo']();
    syncBuiltinESMExports();
  }
}
