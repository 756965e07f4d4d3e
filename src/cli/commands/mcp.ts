import type { Command } from 'commander';

import type { Actions } from './actions.js';
import { setSeparateAction } from './separate-action.js';

export function addMcp(program: Command, actions: Actions): void {
  const mcp = program
    .command('mcp')
    .description('serve your own assistant the tools to write and try machines, on stdio')
    .argument('[dir]', 'the folder that it works in (default: .)');
  setSeparateAction(mcp, 'mcp', actions);
}
