import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';

import type { Tell } from '../events/command-events.js';
import { toFailure, usage } from '../events/failure.js';
import type { RunArgumentLedger } from '../execute/ledger.js';
import { namesStdin } from '../io/byte-source.js';
import { lookAt } from '../io/paths.js';
import { drain, type Flow } from '../stream/flow.js';
import { linesOf } from '../stream/lines.js';
import { ReadableFeed } from '../stream/readable-feed.js';
import {
  type ArgumentSurroundings,
  parseArgument,
  type Setting,
  settingsOf,
  updatesFor,
} from './arguments.js';

export function requireFifo(path: string): void {
  if (lookAt(path)?.isFIFO()) return;
  throw usage(`--control needs a FIFO, and ${path} is none`, 'make one with `mkfifo`');
}

/** Sets arguments from the lines of a FIFO until the scope is cancelled. A bad line harms nothing. */
export async function takeControl(
  path: string,
  ledger: RunArgumentLedger,
  around: ArgumentSurroundings,
  tell: Tell,
): Promise<void> {
  const lines = linesAt(path);
  around.scope.onCancel(() => lines.close());
  await drain(lines, async (items) => {
    for (const item of items) {
      const line = item.bytes().toString();
      if (line.trim() !== '') await obey(line, ledger, around, tell);
    }
  });
}

async function obey(
  line: string,
  ledger: RunArgumentLedger,
  around: ArgumentSurroundings,
  tell: Tell,
): Promise<void> {
  let setting: Setting | undefined;
  try {
    setting = settingsOf({ args: [parseArgument(line, '--control')] })[0]!;
    if ('path' in setting.value && namesStdin(setting.value.path))
      throw usage('--control cannot read stdin');
    const updates = await updatesFor([setting], ledger.plan.machine, around);
    const [outcome] = ledger.apply(updates);
    tell({
      type: 'argument',
      step: updates[0]!.step.name,
      option: setting.option,
      outcome: outcome!,
    });
  } catch (thrown) {
    const { step, option } = setting ?? {};
    tell({ type: 'argument', step, option, outcome: 'refused', failure: toFailure(thrown) });
  }
}

function linesAt(path: string): Flow {
  try {
    // Being a writer too, it never sees an end when one of the real writers leaves.
    const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    return linesOf(new ReadableFeed(new Socket({ fd, readable: true, writable: false }), path));
  } catch (thrown) {
    throw toFailure(thrown, `cannot read ${path}`);
  }
}
