import { extensionOf } from '../caps/shorthand.js';
import type { Machine, Step } from '../plan/machine.js';
import type { Wiring, WiringHead } from '../wire/wiring.js';
import type { Stretch } from './route.js';
import type { ChainCall } from './runtime.js';

/** For one request that runs these steps of a chain, if any of their caps asks for it. */
export function wiringHead(call: ChainCall, { from, to }: Stretch): WiringHead | undefined {
  const steps = call.chain.steps.slice(from, to);
  if (!steps.some(({ step }) => wantsWiring(step))) return undefined;
  return { wirings: steps.map(({ step }) => wiringOf(step, call.nodes)) };
}

export function wantsWiring({ cap }: Step): boolean {
  return cap.metadata.wiring === 'wanted';
}

export function wiringOf({ cap, bindings }: Step, nodes: Machine['nodes']): Wiring {
  const constants: string[] = [];
  const extensions = new Set<string>();
  for (const arg of cap.args) {
    const members = bindings.find((binding) => binding.arg === arg)?.members ?? [];
    const read = members.flatMap((each) => (each.kind === 'constant' ? [] : [each.node]));
    if (read.length === 0) constants.push(arg.name);
    if (arg === cap.mainArg)
      for (const node of read) extensions.add(extensionOf(nodes.get(node)!.type));
  }
  const [extension = 'bin'] = extensions.size === 1 ? extensions : [];
  return { constants, extension };
}
