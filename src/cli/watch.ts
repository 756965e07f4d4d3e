import { existsSync } from 'node:fs';
import { isatty } from 'node:tty';

import { isPiped, onlyFile } from '../io/inputs/input.js';
import { Progress } from '../report/progress/progress.js';
import { unsplitAdvice } from '../report/unsplit.js';
import type { Prepared } from '../run/prepare.js';
import { systemClock } from '../async/clock.js';
import type { CommandSession } from './session.js';

/** Tells the report what is about to run, and has its progress shown. */
export async function beginReport(prepared: Prepared, session: CommandSession): Promise<void> {
  const { plan, inputs } = prepared;
  const { report, voice, stdio, flags } = session;
  const feeds = inputs
    .filter((input) => isPiped(input) || input.shape.reference)
    .map(({ name }) => name);
  const readsStdin = inputs.some(({ parts }) =>
    parts.some((part) => 'source' in part && part.source.name === 'stdin'),
  );
  const choice = flags.progress ?? 'auto';
  const isTyped = readsStdin && isatty(0);
  const progress = new Progress({ choice, board: report.board, voice, ...stdio, isTyped });
  const subject = {
    plan,
    steps: plan.machine.steps,
    label: labelOf(prepared),
    feeds,
    began: systemClock.now(),
  };
  voice.say(...inputAdvice(prepared));
  report.add(progress);
  report.begin(subject);
  await progress.start(subject);
}

/** What is legal, but seldom meant. It is said before the run, which may never end. */
export function inputAdvice({ plan, inputs, pairings }: Prepared): string[] {
  const pathsAsText = inputs.flatMap(({ name, parts: [part] }) =>
    part?.kind === 'text' &&
    typeof part.text === 'string' &&
    /^[^\n]{1,1000}\.\w+$/.test(part.text) &&
    existsSync(part.text)
      ? [
          `note: \`${name}\` is the text ${part.text}; for that file, pass --input ${name}=@${part.text}`,
        ]
      : [],
  );
  const unbound = plan.machine.inputs.length > inputs.length;
  const byPosition = pairings.flatMap(({ note }) => note ?? []);
  return [...pathsAsText, ...byPosition, ...(unbound ? [] : unsplitAdvice(plan))];
}

function labelOf({ inputs, file }: Prepared): string {
  const only = inputs.length === 1 ? onlyFile(inputs[0]!) : undefined;
  return only?.path ?? file.path ?? file.stem;
}
