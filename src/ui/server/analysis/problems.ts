import { type Failure, toFailure } from '../../../events/failure.js';
import { positionOf } from '../../../events/position.js';
import { Problems } from '../../../notation/problems.js';
import type { PlanJson } from '../../../plan/json.js';
import { readCommand } from '../../../project/commands/table.js';
import { configAt } from '../../../project/config-file.js';
import { secretsOf, withIncluded } from '../../../project/config.js';
import { mistakesIn } from '../../../schedule/schedule.js';
import type { Problem } from '../../api/analysis.js';
import { withheldIfOutside } from '../withheld.js';

/** Each error of a check, with its place and the step of `sketch` that it is in. */
export function problemsOf(folder: string, failure: Failure, sketch?: PlanJson): Problem[] {
  return [failure, ...failure.others].map((each) => {
    const { kind, message, context, hint, at: span } = withheldIfOutside(folder, each);
    const at = span && positionOf(span);
    const step = sketch?.steps.find(
      ({ span: { file, offset, end_offset: end } }) =>
        at?.file === file && at.offset >= offset && at.offset < end,
    );
    return { kind, message, context, hint, at, step: step?.name };
  });
}

/** It opens no host, since a name that is half typed may be that of another program or variable. */
export function problemsInConfig(folder: string, path: string, text: string): Problem[] {
  try {
    // A blank in place of the BOM keeps the offsets.
    const config = configAt(path, text.replace(/^\ufeff/, ' '));
    const [found, configs] = [new Problems(), withIncluded(config)];
    for (const { commands, folder: own } of configs)
      for (const name of commands.keys)
        found.attempt(() => readCommand(commands, name, own, secretsOf(configs)));
    for (const mistake of mistakesIn(config)) found.add(mistake);
    found.throwIfAny();
    return [];
  } catch (thrown) {
    return problemsOf(folder, toFailure(thrown));
  }
}
