import { type Command, InvalidArgumentError } from 'commander';

import { once } from '../../command-line/flags.js';
import type { Actions } from './actions.js';
import { setSeparateAction } from './separate-action.js';

export function addUi(program: Command, actions: Actions): void {
  const ui = program
    .command('ui')
    .description('edit, run and look at machines in a web page')
    .argument('[dir]', "the project's folder (default: .)")
    .option('--port <n>', 'where to listen (default: 7420, or a free port)', port)
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)', once)
    .option('--tls-cert <file>', 'serve https with this certificate', once)
    .option('--tls-key <file>', "the certificate's key", once)
    .option('--proxy <url>', 'the https address of the reverse proxy that people go through', once)
    .option('--trust', "let the project's code and schedules run, as the page would ask")
    .option('--no-open', 'do not start a browser');
  setSeparateAction(ui, 'ui', actions);
}

function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65536) return Number(text);
  throw new InvalidArgumentError('It must be from 1 to 65535, or 0 for any free port.');
}
