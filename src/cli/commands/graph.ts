import { type Command, Option } from 'commander';

import type { RunFlags } from '../flags.js';
import type { Assignments } from './assign.js';
import { addMachineCommand } from './machine.js';

const FORMATS = ['text', 'mermaid', 'dot'] as const;

export interface GraphFlags extends RunFlags {
  readonly format: (typeof FORMATS)[number];
}

export function addGraph(program: Command, { conduct }: Assignments): void {
  const graph = program.command('graph').description('draw a machine');
  graph.addOption(
    new Option('--format <format>', 'the kind of drawing').choices(FORMATS).default('text'),
  );
  addMachineCommand<GraphFlags>(graph, conduct, () => import('../graph.js'));
}
