import { syntaxOf, wiringsOf, wordsOf } from '../../../notation/find.js';
import type { PlanJson } from '../../../plan/json.js';
import { sketchOf } from '../../../plan/sketch.js';
import type { CapFacts, Problem } from '../../api/analysis.js';
import type { EditedMachine } from '../editor/edited-machine.js';
import type { Drawing } from './drawing.js';
import { boxesOf, connect, type DrawnStep, stepsOf } from './plan-drawing.js';

export interface MachineStep extends DrawnStep {
  readonly problems: readonly Problem[];
  /** Its statement no longer parses, and it is drawn as it last was. */
  readonly isBroken?: boolean;
}

export interface MachineDrawing {
  /** What the steps' spans point into. */
  readonly text: string;
  /** The drawing's first vertices are these steps. */
  readonly steps: readonly MachineStep[];
  readonly drawing: Drawing;
  /** Those that are shown on no step. */
  readonly problems: readonly Problem[];
}

/** A step for each wiring of the open file, in written order, with its problems. */
export function drawMachine(
  path: string,
  analysis: NonNullable<EditedMachine['analysis']>,
  caps: ReadonlyMap<string, CapFacts>,
  previous: MachineDrawing | undefined,
): MachineDrawing {
  const { text } = analysis;
  const plan = withIncludesAsSteps(analysis.plan ?? analysis.sketch, path, text);
  const problemsIn = (start: number, end: number): Problem[] =>
    analysis.problems.filter(
      ({ at }) => at?.file === path && at.offset >= start && at.offset < end,
    );
  const steps = stepsOf(plan).map((drawn): MachineStep => {
    const { alias, span } = drawn.step;
    const problems = problemsIn(span.offset, span.end_offset);
    const about = analysis.unseen.includes(alias) ? 'Not loaded' : summaryOf(caps.get(alias));
    return {
      ...drawn,
      detail: drawn.detail ?? about,
      problem: problems[0]?.message,
      problems,
    };
  });

  // A statement is broken for most of the time that it is being changed. Its step keeps its place.
  const statements = analysis.plan ? [] : syntaxOf(text).statements;
  const [names, boxes] = [new Set(steps.map(({ name }) => name)), boxesOf(plan)];
  const lost = previous?.steps.filter(({ name }) => !names.has(name)) ?? [];
  statements.forEach(({ kind, at }, index) => {
    if (kind !== 'broken') return;
    const words = wordsOf(at);
    const found = lost.findIndex(
      ({ name, title }) => words.includes(name) || words.includes(title),
    );
    if (found < 0) return;
    const [old] = lost.splice(found, 1) as [MachineStep];
    // What is missing at its end is reported where the next statement begins.
    const problems = problemsIn(at.start, (statements[index + 1]?.at.start ?? text.length) + 1);
    const box = boxes.findIndex(
      ({ label }) => label === previous!.drawing.boxes[old.box ?? -1]?.label,
    );
    steps.push({
      ...old,
      step: { ...old.step, span: { ...old.step.span, offset: at.start, end_offset: at.end } },
      box: box < 0 ? null : box,
      problem: problems[0]?.message ?? 'this has a syntax error',
      problems,
      isBroken: true,
    });
  });

  steps.sort((a, b) => a.step.span.offset - b.step.span.offset);
  const shown = new Set(steps.flatMap(({ problems }) => problems));
  const problems = analysis.problems.filter((each) => !shown.has(each) && each.kind !== 'Empty');
  return { text, steps, drawing: connect(steps, plan), problems };
}

/** The nodes that come of a step, or wait for it. For it to read one would make a cycle. */
export function nodesAfter({ steps, drawing }: MachineDrawing, { step }: MachineStep): Set<string> {
  const reached = new Set([steps.findIndex((each) => each.step.span === step.span)]);
  const nodes = new Set<string>();
  for (const index of reached) {
    const drawn = steps[index];
    // An included machine may make each of its outputs from other inputs.
    if (!drawn || (drawn.step.cap === null && drawn.outputs.length > 1)) continue;
    for (const { id } of drawn.outputs) nodes.add(id);
    for (const { from, to } of drawing.wires) if (from === index) reached.add(to);
  }
  return nodes;
}

/** A cap with no description of its own has its name as one. */
export function summaryOf(cap: CapFacts | undefined): string | undefined {
  return (
    cap && (cap.description === cap.name ? `From ${cap.from}` : cap.description.split('\n')[0])
  );
}

/** A plan has the steps of included machines, which cannot be edited from this file. */
function withIncludesAsSteps(plan: PlanJson | undefined, path: string, text: string): PlanJson {
  if (plan?.steps.every(({ span }) => span.file === path)) return plan;
  return sketchOf(wiringsOf(syntaxOf(text, path)), plan);
}
