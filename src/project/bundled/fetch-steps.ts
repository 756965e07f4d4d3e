import { RequestTemplate } from '../../../cartridges/bytes/request.js';
import { toFailure } from '../../events/failure.js';
import type { RunArgumentLedger } from '../../execute/ledger.js';
import { Problems } from '../../notation/problems.js';
import type { Step } from '../../plan/machine.js';
import { parseJson } from '../../sdk/json.js';
import { Template } from '../../sdk/template.js';
import { Item } from '../../values/item.js';
import { variablesText } from '../code/coverage.js';

/** Refuses, before any request, the arguments that `fetch` would refuse for every item. */
export function checkFetches(
  steps: readonly Step[],
  ledger: RunArgumentLedger,
  secrets: readonly string[],
  toRun: boolean,
): void {
  const problems = new Problems();
  for (const step of steps) {
    const constants = new Map(step.bindings.map(({ arg, members }) => [arg, members[0]]));
    const given = ledger.dispatch([step], 0)[0]!;
    for (const arg of step.cap.args) {
      const [member, value] = [constants.get(arg), given.get(arg)];
      const text =
        member?.kind === 'constant'
          ? member.text
          : value instanceof Item && value.bytes().toString();
      if (text === false) continue;
      try {
        const args = { [arg.name]: arg.name === 'headers' ? parseJson(text) : text };
        const template = new RequestTemplate(args, [arg.name], secrets);
        if (toRun) template.requireVariables();
      } catch (thrown) {
        problems.add(
          toFailure(thrown).with({ kind: 'InvalidArgument', at: member?.at ?? step.at }),
        );
      }
    }
  }
  problems.throwIfAny();
}

/** For the resume key. Another token may be another account, with other answers. */
export function variablesIn(template: string): string {
  const variables = new Template(template).placeholders.filter(({ name }) => name === 'env');
  return variablesText(variables.flatMap(({ field }) => field ?? []));
}
