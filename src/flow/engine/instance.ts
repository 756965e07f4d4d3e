import { type UserFunction, type NodePart, takesContext } from '../blocks/shape.js';
import { isWritable, writerOf } from '../blocks/streams.js';
import { misuse } from '../errors.js';

/** What one worker calls. */
export interface ItemHandler {
  readonly call: UserFunction;
  readonly takesContext: boolean;
  readonly onStart?: UserFunction | undefined;
  readonly onEnd?: UserFunction | undefined;
}

type Methods = Readonly<Record<string, UserFunction | undefined>>;

/** Tolquane's names. A hook that is never called would lose its results in silence. */
const MISSPELT = { on_start: 'onStart', on_end: 'onEnd' };

/** The function that all workers share, or this worker's own instance, perhaps as a promise. */
export function instantiate({ form, code, isSink }: NodePart, index: number): unknown {
  if (form === 'function') return code;
  if (form === 'class') return Reflect.construct(code, []);
  // A stream's errors must be listened for before the node's next turn.
  const adapt = (given: unknown): unknown => {
    if (!isWritable(given) || 'onItem' in given) return given;
    const writer = writerOf(given)();
    if (isSink) return writer;
    throw misuse('NoHandler', 'its factory gave a stream', 'write sink(factory(…))');
  };
  const instance = code(index);
  return isThenable(instance) ? instance.then(adapt) : adapt(instance);
}

export function handlerOf(instance: unknown, { form }: NodePart): ItemHandler {
  const methods = Object(instance) as Methods;
  const onItem = typeof instance === 'function' ? instance : (methods.onItem ?? methods.call);
  if (typeof onItem !== 'function') {
    throw misuse('NoHandler', `its ${form} gave no \`onItem\``, 'add the method onItem(item)');
  }
  for (const [wrong, right] of Object.entries(MISSPELT)) {
    if (!methods[wrong] || methods[right]) continue;
    throw misuse('NoHandler', `nothing calls its \`${wrong}\``, `name it \`${right}\``);
  }
  return {
    call: (onItem === instance ? onItem : onItem.bind(instance)) as UserFunction,
    takesContext: takesContext(onItem as UserFunction),
    onStart: methods.onStart?.bind(instance),
    onEnd: methods.onEnd?.bind(instance),
  };
}

/** new => Throws if a result shows that the function was a factory, which its source could not show. */
export function checkIsItem(result: unknown, { code }: NodePart): void {
  const methods = Object(result) as Methods;
  const has = (name: string): boolean => typeof methods[name] === 'function';
  const hasHook = has('onStart') || has('onEnd');
  const isOpenStream = isWritable(result) && result.writable;
  const isNode =
    code.length === 0 ? hasHook || has('call') || isOpenStream : hasHook && has('call');
  if (!isNode && !has('onItem')) return;
  const hint = 'wrap it in factory(), which calls it once for each worker';
  throw misuse('BareFactory', 'it was called with an item, and returned a node or a stream', hint);
}

export type AnyIterator = Iterator<unknown> | AsyncIterator<unknown>;

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === 'object' && typeof (value as PromiseLike<unknown>)?.then === 'function';
}

export function isGenerator(value: unknown): value is AnyIterator {
  if (typeof value !== 'object' || value === null) return false;
  const tag = (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  return tag === 'Generator' || tag === 'AsyncGenerator';
}
