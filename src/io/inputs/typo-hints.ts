import { nearest } from '../../events/suggest.js';
import { code } from '../../notation/refuse.js';
import type { Machine } from '../../plan/machine.js';

/** Any name that no step makes is an input, so a typo in a machine shows up as an extra input. */
export function typoHints(inputs: readonly string[], machine: Machine): string[] {
  if (machine.inputs.length < 2) return [];
  return inputs.flatMap((input) => {
    const lead = `${code(input)} is an input because no step makes it`;
    if (/^(true|false|null)$/i.test(input))
      return [`${lead}; the constant is ${input.toLowerCase()}`];
    const option = optionTaking(input, machine);
    if (option !== undefined) return [`${lead}; as text, it is written ${option}="${input}"`];
    // Short names are all near one another.
    const meant = input.length > 3 ? nearest(input, machine.outputs) : undefined;
    return meant === undefined ? [] : [`${lead}; did you mean ${code(meant)}?`];
  });
}

/** The name of the text argument that reads this input, if nothing else reads it. */
function optionTaking(input: string, { steps }: Machine): string | undefined {
  const args = steps.flatMap(({ cap, bindings }) =>
    bindings
      .filter(({ members }) => members.some((each) => each.kind === 'node' && each.node === input))
      .map(({ arg }) => (arg !== cap.mainArg && arg.accepts.has('enc') ? arg.name : undefined)),
  );
  return args.length === 1 ? args[0] : undefined;
}
