import type { Cap, CapOutput } from '../caps/cap.js';
import type { CapUrn } from '../caps/cap-urn.js';
import { MediaUrn } from '../caps/media-urn.js';
import { Failure } from '../events/failure.js';
import type { InStream } from '../wire/streams.js';

/** Checks one response against what its cap declares. Every violation is the cartridge's defect. */
export class ResponseAudit {
  private readonly seen: CapOutput[] = [];

  constructor(private readonly cap: Cap) {}

  /** Finds the stream's output, and checks its type and its shape. */
  stream(stream: InStream): CapOutput {
    const output = this.outputOf(stream);
    if (this.seen.includes(output)) {
      throw violation('Output', `it sent a second stream for its output \`${output.name}\``);
    }
    this.seen.push(output);
    this.checkType(output, stream.label);
    checkShape(output, stream);
    stream.isSequence = output.isSequence;
    return output;
  }

  end(): void {
    const missing = this.cap.outputs.find(
      (output) => !output.optional && !this.seen.includes(output),
    );
    if (missing) throw violation('Output', `it ended without its output \`${missing.name}\``);
  }

  private outputOf({ output: named }: InStream): CapOutput {
    const { outputs, mainOutput } = this.cap;
    if (named === undefined) {
      if (mainOutput !== undefined) return mainOutput;
      throw violation('Output', 'it sent a stream, but declares no output');
    }
    const urn = parsed(named);
    const output = urn && outputs.find((each) => each.urn.equivalentTo(urn));
    if (output === undefined) throw violation('Output', `it declares no output ${named}`);
    if (output !== mainOutput) return output;
    throw violation('Output', `it named its main output \`${output.name}\` as a further one`);
  }

  private checkType(output: CapOutput, label: string): void {
    const { urn, mainOutput } = this.cap;
    const isMain = output === mainOutput;
    const expected = isMain ? promisedBy(urn) : output.carriesInput ? urn.in : output.urn;
    if (label === expected.toString()) return;
    const emitted = parsed(label);
    if (emitted !== undefined) {
      const fits = output.carriesInput
        ? emitted.equivalentTo(expected)
        : emitted.satisfies(expected);
      if (isMain ? urn.keepsContract(urn.in, emitted) : fits) return;
    }
    const problem = `its output \`${output.name}\` came as ${label}, not ${expected.toString()}`;
    throw violation(isMain ? 'Effect' : 'Output', problem);
  }
}

const promised = new WeakMap<CapUrn, MediaUrn>();

/** The main input is always sent under the cap's own `in`. */
function promisedBy(urn: CapUrn): MediaUrn {
  let type = promised.get(urn);
  if (type === undefined) promised.set(urn, (type = urn.gives(urn.in)));
  return type;
}

function checkShape(output: CapOutput, { statedSequence, unbounded }: InStream): void {
  const shape = (sequence: boolean): string => (sequence ? 'a sequence' : 'one value');
  const declared = `its output \`${output.name}\` is declared`;
  if (statedSequence !== undefined && statedSequence !== output.isSequence) {
    const problem = `${declared} ${shape(output.isSequence)}, but came as ${shape(statedSequence)}`;
    throw violation('Stream', problem);
  }
  if (unbounded && !output.streaming) {
    throw violation('Stream', `${declared} not to stream, but came unbounded`);
  }
}

function parsed(text: string): MediaUrn | undefined {
  try {
    return MediaUrn.parse(text);
  } catch {
    return undefined;
  }
}

function violation(contract: 'Output' | 'Effect' | 'Stream', problem: string): Failure {
  return new Failure({
    kind: `${contract}ContractViolation`,
    class: 'internal',
    message: `the cap broke its own definition: ${problem}`,
    hint: 'this is a defect in the cartridge, or in its manifest',
  });
}
