import { type Command, Option } from 'commander';

import { GRAPH_FORMATS, type GraphFlags } from '../../command-line/flags.js';
import type { Actions } from './actions.js';
import { addMachineCommand } from './machine.js';

export function addGraph(program: Command, { setAction }: Actions): void {
  const graph = program.command('graph').description('draw a machine');
  graph.addOption(
    new Option('--format <format>', 'the kind of drawing').choices(GRAPH_FORMATS).default('text'),
  );
  addMachineCommand<GraphFlags>(graph, setAction, () => import('../graph.js'));
}
