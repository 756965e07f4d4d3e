import { usage } from '../../../events/failure.js';
import * as edit from '../../../notation/edit.js';
import { brokenWords, makes, readingsOf, syntaxOf, wiringsOf } from '../../../notation/find.js';
import type { WiringStatement } from '../../../notation/syntax.js';
import { type TextChange, tidied } from '../../../notation/text-edit.js';
import type { StepJson } from '../../../plan/json.js';
import type { CapFacts } from '../../api/analysis.js';
import { vertexId } from './drawing.js';

/** One reading of a node by a step. Without a node, it is an argument that reads none yet. */
export interface Reading {
  readonly step: StepJson;
  readonly argument: string;
  readonly node?: string | undefined;
}

/** Where a new step goes. With no source, it reads a new input. */
export interface InsertionPoint {
  readonly source?: string | undefined;
  /** This then reads the new step. */
  readonly reader?: Reading | undefined;
}

/** Changes, and the id of the vertex to select once they are made. */
export interface SelectingEdit {
  readonly changes: TextChange[];
  readonly select: string;
}

/**
 * Turns what is done on the canvas into changes of the text. The drawing lags behind the text,
 * so steps and members are looked up by name in the text as it is now.
 */
export class MachineEdits {
  constructor(
    readonly text: string,
    private readonly drawnText: string,
  ) {}

  add(cap: CapFacts, { source, reader }: InsertionPoint): SelectingEdit {
    const { text } = this;
    if (source !== undefined) this.checkNode(source);
    const fresh = (stem: string): string => edit.freshName(text, stem, [cap.name]);
    const target = cap.outputs.some(({ main }) => main) ? fresh(`${cap.name}-out`) : undefined;
    const takes = cap.arguments.some(({ main }) => main);
    const step = { cap: cap.name, source: takes ? (source ?? fresh('input')) : undefined, target };
    const at = reader && (reader.node ? this.memberOf(reader) : this.offsetOf(reader.step));
    const added = edit.addStep(text, step, at);
    const wired = reader && target && !reader.node ? this.read(reader, target) : [];
    const name = target ?? cap.name;
    const earlier = wiringsOf(syntaxOf(text)).filter(
      (each) => nameOf(each) === name && each.at.start < added[0]!.start,
    );
    const changes = tidied(text, [...added, ...wired]);
    return { changes, select: vertexId('step', name, earlier.length) };
  }

  remove(step: StepJson): TextChange[] {
    return edit.removeStep(this.text, this.offsetOf(step));
  }

  /** In place of the reading's node, or of the argument's constant. */
  wire(reading: Reading, node: string): TextChange[] {
    this.checkNode(node);
    return this.read(reading, node);
  }

  wireNewInput(reading: Reading): TextChange[] {
    return this.read(reading, edit.freshName(this.text, reading.argument || 'input'));
  }

  unwire(reading: Reading): TextChange[] {
    return edit.unwire(this.text, this.memberOf(reading));
  }

  set(step: StepJson, argument: string, value: edit.ArgumentValue | undefined): TextChange[] {
    return edit.setArgument(this.text, this.offsetOf(step), argument, value);
  }

  /** Gives an output a node. Without `output`, that is the main one. */
  take(step: StepJson, output: string | undefined): SelectingEdit {
    const node = edit.freshName(this.text, `${step.alias}-${output ?? 'out'}`);
    const changes = edit.addTarget(this.text, this.offsetOf(step), node, output);
    const isFirst = !output || this.wiringOf(step).targets.length === 0;
    return { changes, select: vertexId('step', isFirst ? node : step.name) };
  }

  private read(reading: Reading, node: string): TextChange[] {
    const { at, sources } = this.wiringOf(reading.step);
    const { main, sequence } = reading.step.arguments.find(
      ({ name }) => name === reading.argument,
    )!;
    const named = sources.filter(({ name }) => name?.text === reading.argument);
    const constant = sequence ? undefined : named.find(({ member }) => member.kind === 'constant');
    return edit.wire(this.text, at.start, node, {
      // The members of one argument are all named or all unnamed.
      argument: main && named.length === 0 ? undefined : reading.argument,
      replacing: reading.node ? this.memberOf(reading) : constant?.at.start,
    });
  }

  /** To read a node that has since been renamed or removed would silently make a new input. */
  private checkNode(node: string): void {
    const syntax = syntaxOf(this.text);
    const isWired = wiringsOf(syntax).some(
      (each) => makes(each, node) || readingsOf(each, node).length > 0,
    );
    if (!isWired && !brokenWords(syntax).includes(node))
      throw usage(`the text no longer has the node \`${node}\``);
  }

  private offsetOf(step: StepJson): number {
    return this.wiringOf(step).at.start;
  }

  private wiringOf({ name, alias, span }: StepJson): WiringStatement {
    const named = wiringsOf(syntaxOf(this.text)).filter(
      (each) => each.step.text === alias && nameOf(each) === name,
    );
    const isCurrent = this.text === this.drawnText;
    // A step with no target shares its name with any other use of its cap.
    const isUnique = named.length === 1 && name !== alias;
    const found = isUnique
      ? named[0]
      : named.find(({ at }) => isCurrent && at.start === span.offset);
    if (found) return found;
    throw usage(`the step \`${name}\` has changed in the text`, 'correct it there, or try again');
  }

  private memberOf({ step, argument, node }: Reading): number {
    const readings = this.wiringOf(step).sources.filter(
      ({ member }) => member.kind === 'node' && member.node === node,
    );
    const found =
      readings.find(({ name }) => name?.text === argument) ?? readings.find(({ name }) => !name);
    if (found) return found.at.start;
    throw usage(`the step \`${step.name}\` no longer reads \`${node}\``);
  }
}

function nameOf({ step, targets }: WiringStatement): string {
  return (targets[0]?.node ?? step).text;
}
