import type { CapArg } from '../caps/cap.js';
import type { MediaUrn } from '../caps/media-urn.js';
import type { Machine, Step } from './machine.js';

/** What a run will bind to an input. The default is one whole value. */
export interface InputShape {
  readonly sequence?: boolean;
  /** It is a `Flow` or a `LiveReference`, read as it comes. */
  readonly live?: boolean;
  /** Though live, it comes from files, and so ends without being waited for. */
  readonly finite?: boolean;
  /** It is a `LiveReference`. */
  readonly reference?: boolean;
  /** Each item of the sequence is a file, with a `source`. */
  readonly files?: boolean;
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
  /** Asked only of steps in a map: any other has a single run. */
  readonly farmOf?: (step: Step) => Farm | undefined;
  readonly inputs?: ReadonlyMap<string, InputShape>;
  /** Names the bounded pools that a step takes a slot in. */
  readonly poolsOf?: (step: Step) => readonly string[];
  /** Whether a step's cartridge has the extension for batches. */
  readonly takesBatches?: (step: Step) => boolean;
  /** What a map does when one of its runs fails. The default is `Fail`. */
  readonly mapFailure?: 'Fail' | 'DropItem';
  /** Deliver an output of a map over files once per file, each as soon as it is whole. */
  readonly resultsPerFile?: boolean;
  /** Run by itself, on whole values, each step whose result can be kept. */
  readonly resume?: boolean;
  /** Capture the values between the chains that are in no map. */
  readonly captureIntermediates?: boolean;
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
  /** It is read as it comes, and not once it is whole. */
  readonly live: boolean;
  /** What is read is a live reference, which the reader's cartridge opens. */
  readonly reference?: true;
  /** It takes what is made for others, and is no reason for the producer to go on. */
  readonly passive?: true;
}

export interface StepInput {
  readonly arg: CapArg;
  /** A string is a constant's text. */
  readonly members: readonly (Read | string)[];
}

export interface PlannedStep {
  readonly step: Step;
  /** What the machine binds, apart from the hop from the step before it in its chain. */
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
  | 'kept'
  | 'key farm'
  | 'reader is dealt items'
  | 'reader has other inputs'
  | 'gathered'
  | 'reader needs the whole'
  | 'must succeed first'
  | 'batched apart'
  | 'shared pool'
  | 'built-in reader';

interface UnitBase {
  /** The reads from its own scope, its body's included. It starts once all are settled. */
  readonly needs: readonly Read[];
}

/** Steps that are open together, each feeding the next. */
export interface ChainUnit extends UnitBase {
  readonly kind: 'chain';
  readonly steps: readonly [PlannedStep, ...PlannedStep[]];
  readonly boundary: Boundary;
  /** It is one step, whose result is kept for a later run. */
  readonly resumable: boolean;
}

/** `collect` or `identity`, which the host does itself. */
export interface ForwardUnit extends UnitBase, PlannedStep {
  readonly kind: 'forward';
}

/** A node of a map's body that is collected, and the slot outside that it goes to. */
export interface Export {
  readonly read: Read;
  readonly slot: string;
  /** A dropped run leaves a marker, so that a zip by position stays in step. */
  readonly marksGaps: boolean;
  /** Each run gives exactly one item, so it is known what a dropped run owed. */
  readonly givesOne: boolean;
}

export interface MapUnit extends UnitBase {
  readonly kind: 'map';
  /** Sequences in one group come from the same items, and pair by place. Groups pair by count. */
  readonly sources: readonly (readonly Read[])[];
  readonly body: ScopePlan;
  readonly exports: readonly Export[];
  /** Outputs that are delivered at the end of each run. */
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

export interface PlannedOutput {
  readonly name: string;
  readonly type: MediaUrn;
  /** Of each delivery. */
  readonly isSequence: boolean;
  /** It is delivered once for each file of `input`. */
  readonly perFile: boolean;
  /** The input that it comes from, following main inputs. */
  readonly input: string | undefined;
}

/** Why a step's result is never kept for `--resume`. */
export type NotResumable =
  'source' | 'sink' | 'opts out' | 'takes a feed' | 'ended early' | 'key farm' | 'built in';

/** Everything about a run that is decided before it starts. */
export interface MachinePlan {
  readonly machine: Machine;
  readonly root: ScopePlan;
  readonly inputs: readonly PlannedInput[];
  readonly outputs: readonly PlannedOutput[];
  readonly mapFailure: 'Fail' | 'DropItem';
  /** The inputs whose files are zipped with one another. The first of a set names the runs. */
  readonly zippedFiles: readonly (readonly string[])[];
  /** Under `resume`, the steps that always run. */
  readonly notResumable: ReadonlyMap<Step, NotResumable> | undefined;
}
