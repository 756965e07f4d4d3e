import { COMPLETED } from '../events/verdict.js';
import { diagramOf as flowDiagramOf } from '../flow/wiring/diagram.js';
import { diagramOf } from '../report/graph/diagram.js';
import { drawDot } from '../report/graph/dot.js';
import { drawMermaid } from '../report/graph/mermaid.js';
import { drawText } from '../report/graph/text.js';
import { prepare } from '../run/prepare.js';
import { type GraphFlags, isFlow } from '../command-line/flags.js';
import { inspectFlow } from './flow/load.js';
import type { Stdio } from '../command-line/global-flags.js';
import { specOf } from '../command-line/run-spec.js';
import { CommandSession } from './session.js';

const DRAWERS = { text: drawText, mermaid: drawMermaid, dot: drawDot };

/** `capdag graph`. */
export function main(
  machine: string,
  inputs: string[],
  flags: GraphFlags,
  stdio: Stdio,
): Promise<number> {
  const session = new CommandSession(flags, stdio, 'look');
  const { supervisor, options } = session;
  return session.run([machine, ...inputs], async () => {
    const elements = isFlow(machine)
      ? flowDiagramOf(await inspectFlow(machine, inputs, session))
      : diagramOf((await prepare(specOf(machine, inputs, flags), supervisor, options)).plan);
    const { format } = flags;
    const text = DRAWERS[format](elements)
      .map((line) => `${line}\n`)
      .join('');
    if (flags.json) session.records.write({ type: 'graph', format, text });
    else stdio.stdout.write(text);
    return COMPLETED;
  });
}
