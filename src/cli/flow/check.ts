import { escapeControls, escapeLines } from '../../events/escape.js';
import { place } from '../../flow/groups/placement.js';
import { explanation, nodeFactsOf, itemEdges, ruleOf } from '../../flow/wiring/describe.js';
import type { CommandSession } from '../session.js';
import { inspectFlow, requestFor } from './load.js';

/** `capdag check` for a flow. */
export async function checkFlow(
  file: string,
  words: string[],
  session: CommandSession,
): Promise<void> {
  const { flags } = session;
  const { stdout } = session.stdio;
  const deployment = await session.supervisor.deployment();
  if (flags.load === false) {
    await requestFor(file, words, session);
    session.records.write({ type: 'flow', file, nodes: null, edges: null, not_loaded: [file] });
    if (!flags.json && !flags.quiet) stdout.write(`not loaded: ${escapeControls(file)}\n`);
    return;
  }
  const graph = await inspectFlow(file, words, session);
  const groups = deployment ? place(graph, deployment.file) : [];
  const nameOf = (id: number): string => graph.nodes[id]!.name;
  session.records.write({
    type: 'flow',
    file,
    nodes: graph.nodes.map((node) => {
      return { name: node.name, kind: nodeFactsOf(node)[0], group: groups[node.id]?.name };
    }),
    edges: itemEdges(graph).map((edge) => {
      return { from: nameOf(edge.from), to: nameOf(edge.to), rule: ruleOf(edge) };
    }),
    not_loaded: [],
  });
  if (flags.json || flags.quiet) return;
  const lines = explanation(graph, ({ id }) => groups[id] && `in the group ${groups[id].name}`);
  stdout.write(escapeLines([file, ...lines]));
}
