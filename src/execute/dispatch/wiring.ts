import { extensionOf } from '../../caps/shorthand.js';
import type { FusedGroup } from '../../plan/execution.js';
import { capTargets, type Machine, type Step } from '../../plan/machine.js';
import { typePassingUrn } from '../../plan/resolve/propagate.js';
import type { RequestMeta, Wiring } from '../../wire/extension-meta.js';
import { binds, RunArgumentLedger } from '../ledger.js';
import type { ChainCall } from '../runtime.js';

/** The `wirings` of a request's meta, if any cap of the fused group asks for them. */
export function wiringHead(call: ChainCall, { from, to }: FusedGroup): RequestMeta | undefined {
  const steps = call.chain.steps.slice(from, to);
  if (!steps.some(({ step }) => wantsWiring(step))) return undefined;
  const wirings = steps.map(({ step }) => {
    const form = readAs(step, call.ledger);
    return { ...wiringOf(step, call.plan.machine.nodes), ...(form && { readAs: form }) };
  });
  return { wirings };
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

/** Looks through steps that only pass their input on. A result that is saved counts as bytes. */
export function readAs(producer: Step, ledger: RunArgumentLedger): Wiring['readAs'] {
  if (producer.cap.metadata.resume !== 'never') return undefined;
  const { steps, outputs } = ledger.plan.machine;
  const nodes = new Set(capTargets(producer).map(({ node }) => node));
  const forms = new Set<'text' | 'bytes'>();
  for (const step of steps.slice(producer.index + 1)) {
    const { args, mainArg, mainOutput } = step.cap;
    const onward = step.targets.filter(
      ({ output }) => output.carriesInput || (output === mainOutput && typePassingUrn(step.cap)),
    );
    // A step that is told an encoding, as `csv-rows` can be, decodes the bytes itself.
    const decodes = args.some(
      (arg) => arg.name === 'encoding' && (binds(step, arg) || ledger.sets(step, arg)),
    );
    for (const { arg, members } of step.bindings) {
      if (!members.some((each) => each.kind === 'node' && nodes.has(each.node))) continue;
      if (arg.accepts.has('enc') && !decodes) forms.add('text');
      else if (arg === mainArg && onward.length > 0) for (const { node } of onward) nodes.add(node);
      else forms.add('bytes');
    }
  }
  if (!forms.has('text')) return 'bytes';
  return forms.has('bytes') || outputs.some((node) => nodes.has(node)) ? 'both' : 'text';
}
