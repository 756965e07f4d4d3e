import { CapUrn } from '../../caps/cap-urn.js';
import type { Cap, CapArg } from '../../caps/cap.js';
import { MediaUrn } from '../../caps/media-urn.js';
import type { WiringStatement } from '../../notation/syntax.js';
import type { Member } from '../machine.js';
import type { Draft } from './draft.js';
import { append } from './flow.js';
import { plainArg, plainOutput } from './look-up.js';

/**
 * A wiring whose cap has no definition here. It gets a placeholder that takes and gives just what
 * is written, each as one value of unknown type, so that the other wirings can still be checked.
 */
export function draftUnseen(wiring: WiringStatement): Draft {
  const args = new Map<string | number, CapArg>();
  const named = new Map<CapArg, Member[]>();
  let unnamed = 0;
  for (const { name, member } of wiring.sources) {
    const key = name?.text ?? unnamed++;
    if (!args.has(key)) args.set(key, plainArg(name?.text ?? '', MediaUrn.TOP));
    append(named, args.get(key)!, member);
  }
  const outputs = wiring.targets.map(({ name }) => plainOutput(name?.text ?? '', MediaUrn.TOP));
  const cap: Cap & { isUnseen: true } = {
    isUnseen: true,
    urn: CapUrn.parse('cap:unseen'),
    title: wiring.step.text,
    aliases: [wiring.step.text],
    description: undefined,
    args: [...args.values()],
    outputs,
    mainArg: args.get(0),
    mainOutput: outputs.find(({ name }) => name === ''),
    metadata: {},
    definition: undefined,
  };
  const targets = wiring.targets.map(({ node: { text, at } }, index) => ({
    output: outputs[index]!,
    node: text,
    at,
  }));
  return { wiring, cap, named, unnamed: [], targets, isInexact: true };
}
