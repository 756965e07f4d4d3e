import { parse } from 'node:path';

import { didYouMean } from '../../events/suggest.js';
import { CapError } from '../../sdk/errors.js';
import type { CartridgeSpec } from '../../sdk/spec.js';
import { poolsOf } from '../exports.js';
import type { FilesUsed } from '../greeting.js';
import { FunctionCaller } from './caller.js';
import { declarePython, type PythonCap } from './declare.js';
import { failureOfPython, Interpreter, placeOf } from './interpreter.js';
import type { Signature } from './messages.js';
import { PythonModule } from './module.js';

export async function loadPython(
  path: string,
  program: string,
): Promise<{ spec: CartridgeSpec; files: FilesUsed }> {
  const python = new Interpreter(program, path);
  const { head, values } = await python.loaded;
  if ('error' in head)
    throw Object.assign(failureOfPython(head.error), { place: placeOf(head.error) });
  const [settings, pools] = values.items.map((item): unknown =>
    JSON.parse(item.bytes().toString()),
  );
  const caps = capsOf(head.functions, settings);
  const kinds = Object.fromEntries(caps.map(([name, cap]) => [name, cap.kinds]));
  const module = new PythonModule(python, () => new Interpreter(program, path), kinds);
  const spec: CartridgeSpec = {
    name: parse(path).name,
    caps: Object.fromEntries(
      caps.map(([name, cap]) => [name, new FunctionCaller(name, cap, module).spec]),
    ),
    pools: poolsOf(pools),
    startsSlowly: true,
    close: () => module.close(),
  };
  return { spec, files: head.files };
}

function capsOf(
  functions: Readonly<Record<string, Signature>>,
  settings: unknown,
): [string, PythonCap][] {
  const names = Object.keys(functions);
  if (names.length === 0) {
    const hint = 'each function that the file defines is a cap, unless its name starts with `_`';
    throw new CapError('it defines no public function', { hint });
  }
  if (typeof settings !== 'object' || settings === null || Array.isArray(settings))
    throw new CapError('`CAPS` must be a dict, with a dict for each function');
  const written = new Map(Object.entries(settings as Record<string, object>));
  for (const name of written.keys()) {
    if (names.includes(name)) continue;
    const hint = didYouMean(name, names, `its functions are ${names.join(', ')}`);
    throw new CapError(`\`CAPS\` names \`${name}\`, which is no public function of the file`, {
      hint,
    });
  }
  return names.map((name) => {
    try {
      return [name, declarePython(functions[name]!, written.get(name) ?? {})];
    } catch (thrown) {
      throw new CapError(`cap \`${name}\`: ${(thrown as Error).message}`);
    }
  });
}
