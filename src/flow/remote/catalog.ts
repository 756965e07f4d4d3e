import { childrenOf, type Code, type Shape, shapeIn } from '../blocks/shape.js';
import type { Earlier } from './history.js';

/*
 * No function is sent to a worker. It loads a module, lists the functions in it just as its parent
 * has, and is told the names of those that it needs.
 */

/** A module, and the names under which a worker that loads it will know each function. */
export interface Origin {
  readonly path: string | undefined;
  /** The functions are those of its exports, or else of the graph that it runs after `earlier`. */
  readonly from: 'exports' | 'run';
  readonly earlier?: readonly Earlier[];
  readonly names: WeakMap<Code, string>;
}

export function catalogOf(exports: Readonly<Record<string, unknown>>): Map<string, Code> {
  const catalog = new Map<string, Code>();
  for (const [name, value] of Object.entries(exports)) {
    const shape = shapeIn(value);
    if (shape) addAll(catalog, name, shape, new Set());
    else if (typeof value === 'function') catalog.set(name, value as Code);
  }
  return catalog;
}

export function catalogOfRun(shape: Shape): Map<string, Code> {
  return addAll(new Map(), 'run', shape, new Set());
}

function addAll(
  catalog: Map<string, Code>,
  root: string,
  shape: Shape,
  seen: Set<Shape>,
): Map<string, Code> {
  if (seen.has(shape)) return catalog;
  seen.add(shape);
  const add = (code: Code): unknown => catalog.set(`${root}/${shape.name}/${catalog.size}`, code);
  if (shape.type === 'node') for (const { code } of shape.parts) add(code);
  if (shape.type === 'farm' && shape.deal.key) add(shape.deal.key);
  for (const child of childrenOf(shape)) addAll(catalog, root, child, seen);
  return catalog;
}

export function namesIn(catalog: ReadonlyMap<string, Code>): Origin['names'] {
  return new WeakMap([...catalog].map(([name, code]) => [code, name]));
}

export async function originOf(
  module: string | URL | undefined,
  shape: Shape,
  earlier: readonly Earlier[],
): Promise<Origin> {
  const { importModule, mainScript, pathOf } = await import('./modules.js');
  const path = module === undefined ? mainScript() : pathOf(module);
  if (path === undefined || path === mainScript()) {
    return { path, from: 'run', earlier, names: namesIn(catalogOfRun(shape)) };
  }
  return { path, from: 'exports', names: namesIn(catalogOf(await importModule(path))) };
}
