import type { Code, Part } from '../blocks/shape.js';
import { misuse } from '../errors.js';
import type { Instance } from '../types.js';

/** What one worker calls: a function that all share, or an object of its own. */
export function instanceOf({ form, code }: Part, index: number): Code | Instance<unknown, unknown> {
  if (form === 'function') return code;
  const made = form === 'class' ? (Reflect.construct(code, []) as unknown) : code(index);
  if (typeof made === 'function') return made as Code;
  const instance = made as Instance<unknown, unknown> | undefined;
  if (typeof instance?.onItem === 'function') return instance;
  throw misuse('NoHandler', `its ${form} gave no \`onItem\``, 'add the method onItem(item)');
}
