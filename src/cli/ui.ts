import { fstatSync } from 'node:fs';

import open from 'open';

import { toFailure, usage } from '../events/failure.js';
import { realPath, statIfExists } from '../io/paths.js';
import { Trust } from '../project/trust.js';
import { readAccounts } from '../ui/accounts/store.js';
import { serveUi } from '../ui/server/serve.js';
import { Site, type SiteOptions } from '../ui/server/site.js';
import type { CommandContext } from './commands/actions.js';
import { loggingTo } from './schedule.js';
import { onEndingSignals } from './signals.js';

interface Flags extends SiteOptions {
  readonly port?: number;
  readonly open: boolean;
  readonly trust?: true;
}

/** `capdag ui`. It ends at the first signal. */
export async function ui(context: CommandContext<Flags>): Promise<void> {
  const { words, flags, stdout, printer } = context;
  const [given = '.'] = words;
  if (!statIfExists(given)?.isDirectory()) throw usage(`there is no folder ${given}`);
  const hasAccounts = readAccounts().length > 0;
  const site = new Site(flags, hasAccounts);
  const isLogged = isStdoutLog();
  const hasToken = !hasAccounts || !(site.isShared || isLogged);
  // Machines name their files relative to the current folder, as in a terminal.
  process.chdir((process.env.PWD = realPath(given)));
  if (flags.trust) new Trust(process.cwd()).set(true);
  const ended = new Promise((resolve) => onEndingSignals(resolve));
  const server = await serveUi({
    site,
    hasToken,
    isLogged,
    port: flags.port,
    schedulerLog: loggingTo(printer),
    onError: (failure) => printer.error(failure),
  });
  stdout.write(`${server.address}\n`);
  const advice = hasToken ? 'Keep that address to yourself' : 'Sign in with an account';
  printer.print(`Serving ${process.cwd()}. ${advice}. Ctrl-C ends the page.`);
  if (flags.open && !site.isShared && printer.isTerminal) {
    await open(server.oneTimeAddress()).catch((thrown) =>
      printer.print(`warning: ${toFailure(thrown, 'cannot start a browser').message}`),
    );
  }
  await ended;
  await server.close();
}

/** Whether stdout is a file or systemd's journal, which others may read. */
function isStdoutLog(): boolean {
  const stdout = fstatSync(1, { bigint: true });
  return stdout.isFile() || process.env.JOURNAL_STREAM === `${stdout.dev}:${stdout.ino}`;
}
