import type { Runtime, Session } from 'node:inspector';

const SLOT = Symbol.for('capdag.flow.slot');
const SLOT_CODE = "globalThis[Symbol.for('capdag.flow.slot')]";
const NAMES = /(?<![\p{ID_Continue}$]|[^.]\.)[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;
const BOUND = ['[[TargetFunction]]', '[[BoundThis]]', '[[BoundArgs]]'];

interface Properties {
  readonly result: Runtime.PropertyDescriptor[];
  readonly internalProperties?: Runtime.InternalPropertyDescriptor[];
  readonly privateProperties?: Runtime.InternalPropertyDescriptor[];
}

/** Reads what the language hides, through this thread's own inspector. No port is opened. */
export class Closures {
  private readonly session: Session;
  private readonly slot: { value?: unknown } = {};
  private readonly slotId: string | undefined;
  /** The script of the first function that it was asked about. */
  private home: string | undefined;

  constructor() {
    this.session = new (process.getBuiltinModule('node:inspector').Session)();
    this.session.connect();
    Object.assign(globalThis, { [SLOT]: this.slot });
    this.slotId = this.evaluate(SLOT_CODE).objectId;
  }

  close(): void {
    Reflect.deleteProperty(globalThis, SLOT);
    this.session.disconnect();
  }

  /** The outer variables that a function names, what it is bound to, or an object's `#` fields. */
  hiddenIn(value: object): Map<string, unknown> {
    this.slot.value = value;
    const properties = this.propertiesOf(this.evaluate(`${SLOT_CODE}.value`));
    const { internalProperties: internal = [], privateProperties = [] } = properties;
    const named = (wanted: string): Runtime.RemoteObject | undefined =>
      internal.find(({ name }) => name === wanted)?.value;
    const found = [...privateProperties, ...internal.filter(({ name }) => BOUND.includes(name))];
    const scopes = named('[[Scopes]]');
    if (scopes) {
      const { scriptId } = Object(named('[[FunctionLocation]]')?.value) as { scriptId?: string };
      this.home ??= scriptId;
      const names = new Set(Function.prototype.toString.call(value).match(NAMES));
      const chain = this.propertiesOf(scopes).result.filter(({ name }) => name !== 'length');
      // The last is the global scope. The one before it is a file's own, and a library's is private.
      for (const scope of chain.slice(0, scriptId === this.home ? -1 : -2)) {
        found.push(...this.propertiesOf(scope.value!).result.filter((v) => names.delete(v.name)));
      }
    }
    return new Map(found.map(({ name, value }) => [name, value && this.valueOf(value)]));
  }

  private valueOf({ objectId, value, unserializableValue }: Runtime.RemoteObject): unknown {
    if (objectId === undefined && unserializableValue === undefined) return value;
    this.ask('Runtime.callFunctionOn', {
      objectId: this.slotId,
      functionDeclaration: 'function (value) { this.value = value; }',
      arguments: [{ objectId, unserializableValue }],
    });
    return this.slot.value;
  }

  private evaluate(expression: string): Runtime.RemoteObject {
    return this.ask<{ result: Runtime.RemoteObject }>('Runtime.evaluate', { expression }).result;
  }

  private propertiesOf({ objectId }: Runtime.RemoteObject): Properties {
    return this.ask('Runtime.getProperties', { objectId, ownProperties: true });
  }

  /** A session within the thread answers at once. */
  private ask<T>(method: string, parameters: object): T {
    let [failure, answer]: [Error | null, unknown] = [null, undefined];
    this.session.post(method, parameters, (...outcome) => ([failure, answer] = outcome));
    if (failure) throw failure as Error;
    return answer as T;
  }
}
