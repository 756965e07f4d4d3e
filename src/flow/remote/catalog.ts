import { childrenOf, type UserFunction, type BlockShape, shapeIn } from '../blocks/shape.js';

/*
 * No function is sent to a worker. It loads a module, lists the functions in it just as its parent
 * has, and is told the names of those that it needs.
 */

export function catalogOf(exports: Readonly<Record<string, unknown>>): Map<string, UserFunction> {
  const catalog = new Map<string, UserFunction>();
  for (const [name, value] of Object.entries(exports)) {
    const shape = shapeIn(value);
    if (shape) addAll(catalog, name, shape, new Set());
    else if (typeof value === 'function') catalog.set(name, value as UserFunction);
  }
  return catalog;
}

function addAll(
  catalog: Map<string, UserFunction>,
  root: string,
  shape: BlockShape,
  seen: Set<BlockShape>,
): void {
  if (seen.has(shape)) return;
  seen.add(shape);
  const add = (code: UserFunction): unknown =>
    catalog.set(`${root}/${shape.name}/${catalog.size}`, code);
  if (shape.type === 'node') for (const { code } of shape.parts) add(code);
  if (shape.type === 'farm' && shape.deal.key) add(shape.deal.key);
  for (const child of childrenOf(shape)) addAll(catalog, root, child, seen);
}
