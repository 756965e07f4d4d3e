import type { CapArg } from '../caps/cap.js';
import type { MediaUrn } from '../caps/media-urn.js';
import type { Machine, Step } from './machine.js';

/** What a run will bind to an input. The default is one whole value. */
export interface InputShape {
  readonly sequence?: boolean;
  /** The input is an `ItemStream` or a `LiveReference`, read as it comes. */
  readonly live?: boolean;
  /** The input is live, but comes from files, so it is sure to end. */
  readonly finite?: boolean;
  /** The input is a `LiveReference`. */
  readonly reference?: boolean;
  /** Each item of the sequence is a file, with a `source`. */
  readonly files?: boolean;
  /** Each item of the sequence is a line of what was given. */
  readonly lines?: boolean;
  /** The sequence has the lines of several files, each with its file's `source`. */
  readonly linesOfFiles?: boolean;
}

/** How wide a step runs. */
export interface Farm {
  /** Processes, on each host that serves it. */
  readonly workers: number;
  readonly emit: 'on_demand' | 'round_robin' | 'key';
  /** The field of a JSON item, for `key`. */
  readonly key?: string | undefined;
  readonly collect: 'ordered' | 'first_come';
}

export interface PlanOptions {
  /** Called only for steps in a map, since any other step makes a single call. */
  readonly farmOf?: (step: Step) => Farm | undefined;
  readonly inputs?: ReadonlyMap<string, InputShape>;
  /** Whether the cartridge with this argument can open an input's live reference. By default it can. */
  readonly opensReference?: (input: string, arg: CapArg) => boolean;
  /** Names the bounded pools that a step takes a slot in. */
  readonly poolsOf?: (step: Step) => readonly string[];
  /** Whether a step's cartridge has the extension for batches. */
  readonly takesBatches?: (step: Step) => boolean;
  /** What a map does when one of its rows fails. The default is `Fail`. */
  readonly mapFailure?: 'Fail' | 'DropItem';
  /** Deliver an output of a map over files once per file, each as soon as it is whole. */
  readonly resultsPerFile?: boolean;
  /** Deliver an output that only joins the results of these inputs' files in parts, one for each file. */
  readonly inParts?: ReadonlySet<string>;
  /** For an output whose files are named by a template. */
  readonly nameOf?: (output: string) => NameParts | undefined;
  /** Results that are lines are added to their files. */
  readonly appends?: boolean;
  /** Each item of an output is all that a command printed. */
  readonly asPrinted?: boolean | undefined;
  /** The writer of results wants to know each item's source. */
  readonly tracksSources?: boolean;
  /** Run each step whose result can be cached by itself, on whole values. */
  readonly resume?: boolean;
  /** The input is so large that caching the results of quick steps would slow the run down. */
  readonly skipsQuickSteps?: boolean;
  /** Capture the values between the chains that are in no map. */
  readonly captureIntermediates?: boolean;
  /** Chain no steps, so that every value passes through the engine. */
  readonly observed?: boolean;
}

/** What the names of an output's files are made of. */
export interface NameParts {
  readonly nodes: readonly string[];
  readonly hasSource: boolean;
  readonly hasIndex: boolean;
  /** The path that a command gave the item in its `{outdir}`. */
  readonly hasFile: boolean;
}

/**
 * Where to look for a value's source, at the map or the scope of this depth: on the current `item` of
 * a node, or at a node that is a `file` itself, as an input is.
 */
export interface Origin {
  readonly kind: 'item' | 'file';
  readonly node: string;
  readonly depth: number;
}

/** One unit's reading of one node. */
export interface Read {
  readonly node: string;
  /** The node's key in the scope that it is read from. */
  readonly slot: string;
  /** `item` is the current item of a map, and `value` what a scope holds. */
  readonly as: 'value' | 'item';
  /** How many maps enclose the scope that it is read from. */
  readonly depth: number;
  /** The node is read as it comes, and not once it is whole. */
  readonly live: boolean;
  /** What is read is a live reference, which the reader's cartridge opens. */
  readonly reference?: true;
  /** The read only observes, and does not keep the producer running. */
  readonly passive?: true;
}

export interface StepInput {
  readonly arg: CapArg;
  /** A string is a constant's text. */
  readonly members: readonly (Read | string)[];
}

export interface PlannedStep {
  readonly step: Step;
  /** The step's bindings, except the input from the previous step of its chain. */
  readonly inputs: readonly StepInput[];
  readonly farm: Farm | undefined;
}

/** Why the last step of a chain does not pass its output straight to a next one. */
export type Boundary =
  | 'no output'
  | 'output of the machine'
  | 'several readers'
  | 'not the main output'
  | 'read in another scope'
  | 'optional output'
  | 'policy'
  | 'after'
  | 'stored'
  | 'observed'
  | 'key farm'
  | 'reader is dealt items'
  | 'reader has other inputs'
  | 'gathered'
  | 'reader needs the whole'
  | 'opens files'
  | 'must succeed first'
  | 'batched apart'
  | 'shared pool'
  | 'built-in reader';

interface UnitBase {
  /** The unit's reads from its own scope, its body's included. It starts once all are settled. */
  readonly needs: readonly Read[];
}

/** Steps that are open together, each feeding the next. */
export interface ChainUnit extends UnitBase {
  readonly kind: 'chain';
  readonly steps: readonly [PlannedStep, ...PlannedStep[]];
  readonly boundary: Boundary;
  /** The chain is one step, whose result is cached for `--resume`. */
  readonly resumable: boolean;
  /** Only as it is executed: its steps from this position on are those of a fused map. */
  readonly map?: { readonly unit: MapUnit; readonly from: number };
}

/** `collect` or `identity`, which the host does itself. */
export interface ForwardUnit extends UnitBase, PlannedStep {
  readonly kind: 'forward';
}

/** A node of a map's body that is collected, and the slot outside that it goes to. */
export interface Export {
  readonly read: Read;
  readonly slot: string;
  /** A dropped row leaves a marker, so that a zip by position stays in step. */
  readonly marksGaps: boolean;
  /** Each row gives exactly one item, so a dropped row leaves a gap of one. */
  readonly givesOne: boolean;
}

export interface MapUnit extends UnitBase {
  readonly kind: 'map';
  /** Sequences in one group come from the same items, and pair by place. Groups pair by count. */
  readonly sources: readonly (readonly Read[])[];
  readonly body: ScopePlan;
  readonly exports: readonly Export[];
  /** Outputs that are delivered at the end of each row. */
  readonly results: readonly ResultUnit[];
  /** Its results are collected as they come, and not in the order of its items. */
  readonly firstCome: boolean;
  /** Every step inside it, at any depth. */
  readonly steps: readonly Step[];
}

export interface ResultUnit extends UnitBase {
  readonly kind: 'result';
  readonly output: PlannedOutput;
  readonly read: Read;
  /** The other nodes that its name is made of. */
  readonly nameReads: readonly Read[];
}

export interface CaptureUnit extends UnitBase {
  readonly kind: 'capture';
  readonly read: Read;
}

export type Unit = ChainUnit | ForwardUnit | MapUnit | ResultUnit | CaptureUnit;

export interface ScopePlan {
  readonly depth: number;
  /** Producers before their readers. */
  readonly units: readonly Unit[];
  /** Who reads each slot of this scope. */
  readonly readers: ReadonlyMap<string, readonly Read[]>;
}

export interface PlannedInput extends Required<InputShape> {
  readonly name: string;
  readonly type: MediaUrn;
  /** A reference that the reading step's cartridge opens. The host opens any other. */
  readonly handedOver: boolean;
}

export interface OutputNaming {
  /** Each item of a delivery has a name of its own. */
  readonly perItem: boolean;
  /** Each item is a line of the file that it names: by its source alone, or by its value too. */
  readonly splitsBy?: 'source' | 'value' | undefined;
  /** The input whose files, one each, are the sources of its deliveries, if that is all that its name varies by. */
  readonly sourceInput: string | undefined;
  /** The node whose items were named by a command. */
  readonly fileNode: string | undefined;
}

export interface PlannedOutput {
  readonly name: string;
  readonly type: MediaUrn;
  /** Whether each delivery is a sequence. */
  readonly isSequence: boolean;
  /** The output is delivered once for each row of a map: each file of `input`, or as its name varies. */
  readonly perFile: boolean;
  /** It is one result for all files, but each file's part of it is a delivery. */
  readonly inParts?: boolean;
  /** It is made by a step whose result has the format of its input. */
  readonly keepsFormat: boolean;
  /** Each of its values is a table that begins with a header. */
  readonly hasHeader: boolean;
  /** Each item is all that a command printed, and gets no line end if it is empty or not text. */
  readonly asPrinted: boolean;
  /** Given if a template names it. */
  readonly naming?: OutputNaming | undefined;
  /** The input that it comes from, following main inputs. */
  readonly input: string | undefined;
}

/** Why a step's result is never cached for `--resume`. */
export type NotResumable =
  | 'source'
  | 'sink'
  | 'opts out'
  | 'policy'
  | 'takes a feed'
  | 'ended early'
  | 'quick'
  | 'key farm'
  | 'built in';

export interface SourcePlan {
  /** For each node, where the source of its value in its own scope is found. The first that has one counts. */
  readonly origins: ReadonlyMap<string, readonly Origin[]>;
  /** The steps that make a sequence of one whose items differ in their sources. */
  readonly passing: ReadonlySet<Step>;
  /** The same as `origins`, for the main input of each step. */
  readonly inputOrigins: ReadonlyMap<Step, readonly Origin[]>;
}

/** Everything about a run that is decided before it starts. */
export interface MachinePlan {
  readonly machine: Machine;
  readonly root: ScopePlan;
  readonly inputs: readonly PlannedInput[];
  readonly outputs: readonly PlannedOutput[];
  readonly mapFailure: 'Fail' | 'DropItem';
  /** Given if anything asks which file a value came from. */
  readonly sources: SourcePlan | undefined;
  /** The inputs whose files are zipped with one another. The first of a set names the rows. */
  readonly zippedFiles: readonly (readonly string[])[];
  /** Under `resume`, the steps that always run. */
  readonly notResumable: ReadonlyMap<Step, NotResumable> | undefined;
}
