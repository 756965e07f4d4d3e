import open from 'open';

import { toFailure, usage } from '../events/failure.js';
import { realPath, statIfExists } from '../io/paths.js';
import { serveUi } from '../ui/server/serve.js';
import type { CommandContext } from './commands/actions.js';
import { onEndingSignals } from './signals.js';

interface Flags {
  readonly port?: number;
  readonly host?: string;
  readonly open: boolean;
}

/** `capdag ui`. It ends at the first signal. */
export async function ui(context: CommandContext<Flags>): Promise<void> {
  const { words, flags, stdout, printer } = context;
  const [given = '.'] = words;
  if (!statIfExists(given)?.isDirectory()) throw usage(`there is no folder ${given}`);
  // Machines name their files relative to the current folder, as in a terminal.
  process.chdir((process.env.PWD = realPath(given)));
  const ended = new Promise((resolve) => onEndingSignals(resolve));
  const server = await serveUi({ ...flags, onError: (failure) => printer.error(failure) });
  stdout.write(`${server.address}\n`);
  printer.print(`Serving ${process.cwd()}. Keep that address to yourself. Ctrl-C ends the page.`);
  if (flags.open && printer.isTerminal) {
    await open(server.oneTimeAddress()).catch((thrown) =>
      printer.print(`warning: ${toFailure(thrown, 'cannot start a browser').message}`),
    );
  }
  await ended;
  await server.close();
}
