import { finished } from 'node:stream/promises';

import { serveStdio } from '@modelcontextprotocol/server/stdio';

import { mcpServerOf } from '../../assist/mcp-server.js';
import { toolsOf } from '../../assist/tools/index.js';
import { Workspace } from '../../assist/workspace.js';
import { ignore } from '../../async/waiting.js';
import { usage } from '../../events/failure.js';
import { statIfExists } from '../../io/paths.js';
import type { CommandContext } from '../commands/actions.js';

/** `capdag mcp`. It ends when its client closes stdin. */
export async function mcp({ words: [folder = '.'], printer }: CommandContext): Promise<void> {
  if (!statIfExists(folder)?.isDirectory()) throw usage(`there is no folder ${folder}`);
  if (process.stdin.isTTY)
    printer.print('note: this command is for an assistant to start; Ctrl-D ends it');
  // The client asks its user before it calls a tool that is not read-only.
  const workspace = new Workspace({ folder, consent: () => Promise.resolve(true) });
  const server = serveStdio(() => mcpServerOf(toolsOf(workspace)), {
    onerror: ({ message }) => printer.print(`warning: ${message}`),
  });
  await finished(process.stdin, { writable: false }).catch(ignore);
  await server.close();
  // Calls that were under way have been aborted, and are clearing up.
  await workspace.inTurn(ignore);
}
