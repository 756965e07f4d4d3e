import { binds } from '../execute/ledger.js';
import type { Step } from '../plan/machine.js';

export function openArguments(step: Step): Step['cap']['args'] {
  return step.cap.args.filter((arg) => !binds(step, arg));
}

/** A step in machine notation. */
export function stepNotation(step: Step, shorten = (constant: string) => constant): string {
  const { alias, cap, bindings, targets } = step;
  const sources = bindings.flatMap(({ arg, members }) =>
    members.map((member) => {
      const value = member.kind === 'node' ? member.node : shorten(member.canonical);
      // The arguments of an unseen cap have only the names that are written.
      return (arg === cap.mainArg || arg.name === '') &&
        members.length === 1 &&
        member.kind === 'node'
        ? value
        : `${arg.name}=${value}`;
    }),
  );
  const results = targets.map(({ node, output }) =>
    output === cap.mainOutput ? node : `${output.name}=${node}`,
  );
  const group = (members: string[]): string =>
    members.length === 1 && !members[0]!.includes('=') ? members[0]! : `(${members.join(', ')})`;
  return `${group(sources)} -> ${alias}${policyOf(step)} -> ${group(results)}`;
}

/** A step's policy in braces, or empty for the default. */
export function policyOf({ policy: { retry, onError, ...others }, after }: Step): string {
  const rules = [
    retry > 0 && `retry=${retry}`,
    ...Object.entries(others).map(([key, value]) => `${key}=${value}`),
    ...after.map(({ name }) => `after=${name}`),
    onError === 'absent' && 'on_error=absent',
  ];
  return rules.some(Boolean) ? `{${rules.filter(Boolean).join(', ')}}` : '';
}
