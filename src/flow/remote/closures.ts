import type { Runtime, Session } from 'node:inspector';

import { isUsersCode } from './modules.js';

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
  private usersScripts: Set<string> | undefined;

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
    const text = scopes ? Function.prototype.toString.call(value) : '';
    const isUsers = scopes !== undefined && this.liesWithUser(named('[[FunctionLocation]]'));
    if (scopes) {
      const names = new Set(text.match(NAMES));
      const chain = this.propertiesOf(scopes).result.filter(({ name }) => name !== 'length');
      // The last is the global scope. The one before it is a file's own, and a library's is private.
      for (const scope of chain.slice(0, isUsers ? -1 : -2)) {
        found.push(...this.propertiesOf(scope.value!).result.filter((v) => names.delete(v.name)));
      }
    }
    const variables = found.map(({ name, value }) => [name, value && this.valueOf(value)] as const);
    return new Map([...variables, ...(isUsers ? settingsNamedIn(text) : [])]);
  }

  /** Whether a function is written in one of the user's own files. */
  isUsers(code: unknown): boolean {
    this.slot.value = code;
    const { internalProperties = [] } = this.propertiesOf(this.evaluate(`${SLOT_CODE}.value`));
    return this.liesWithUser(
      internalProperties.find(({ name }) => name === '[[FunctionLocation]]')?.value,
    );
  }

  private liesWithUser(location: Runtime.RemoteObject | undefined): boolean {
    const { scriptId = '' } = Object(location?.value) as { scriptId?: string };
    this.home ??= scriptId;
    return scriptId === this.home || (this.usersScripts ??= this.listUsersScripts()).has(scriptId);
  }

  /** Only the debugger tells which file a script is. */
  private listUsersScripts(): Set<string> {
    const scripts = new Set<string>();
    this.session.on('Debugger.scriptParsed', ({ params: { scriptId, url } }) => {
      if (isUsersCode(url)) scripts.add(scriptId);
    });
    this.ask('Debugger.enable', {});
    this.ask('Debugger.disable', {});
    return scripts;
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

/** The environment's variables and the plain globals that a function's text may mean. */
function settingsNamedIn(text: string): (readonly [string, unknown])[] {
  const words = [...new Set(text.match(/[\w$]+/g))];
  const inEnv = words.includes('env')
    ? words.filter((word) => Object.hasOwn(process.env, word))
    : [];
  const globals = words.flatMap((word) => {
    const own = Object.getOwnPropertyDescriptor(globalThis, word);
    const isSetting = own?.enumerable && 'value' in own && typeof own.value !== 'function';
    return isSetting && own.value !== globalThis ? [[word, own.value] as const] : [];
  });
  return [...inEnv.map((word) => [`process.env.${word}`, process.env[word]] as const), ...globals];
}
