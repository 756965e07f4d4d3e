import { Breather } from '../../stream/breather.js';
import { ContentBuilder } from '../../stream/builders.js';
import { systemClock } from '../../stream/clock.js';
import { drain, type Flow } from '../../stream/flow.js';
import { ItemBatch } from '../../stream/item-batch.js';
import { Item } from '../../stream/item.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import { Assembler } from '../../wire/assembler.js';
import { chunksOf, unpack } from '../../wire/chunks.js';
import { FrameEncoder } from '../../wire/encode.js';
import type { Exchange } from '../../wire/exchange.js';
import { type Frame, FrameType } from '../../wire/frame.js';
import { Link } from '../../wire/link.js';
import type { OutStream, StreamHeader } from '../../wire/streams.js';
import { DEFAULT_TERMS } from '../../wire/terms.js';

/*
 * A tape is the streams of one side of a request, as the frames that would carry them. A frame's
 * id is the number of its stream.
 */

export class Recorder {
  private readonly encoder = new FrameEncoder();
  private readonly content: ContentBuilder;
  private readonly breather = new Breather();
  private streams = 0;

  constructor(folder: SpoolFolder) {
    this.content = new ContentBuilder(folder);
  }

  /** A flow that fails is kept as far as it came, with no end. */
  async record(header: StreamHeader, flow: Flow, see?: (items: ItemBatch) => void): Promise<void> {
    const { label, isSequence, unbounded, output, meta } = header;
    const id = this.streams++;
    this.add({
      type: FrameType.STREAM_START,
      id,
      mediaUrn: label,
      isSequence,
      unbounded,
      output,
      meta,
    });
    await drain(flow, async (items) => {
      see?.(items);
      for (const chunk of chunksOf(items, isSequence, DEFAULT_TERMS)) {
        this.add({ type: FrameType.CHUNK, id, chunkIndex: 0, checksum: 0n, ...chunk });
        if (this.breather.due) await this.breather.rest();
      }
    });
    this.add({ type: FrameType.STREAM_END, id });
  }

  finish(): Item {
    return new Item(this.content.finish());
  }

  discard(): void {
    this.content.discard();
  }

  private add(frame: Frame): void {
    this.encoder.add(frame, DEFAULT_TERMS.maxFrame);
    for (const bytes of this.encoder.take()) this.content.add(bytes);
  }
}

/** Sends a tape's streams, as fast as the other side takes them. */
export async function play(
  tape: Item,
  to: Exchange,
  open: (header: StreamHeader) => OutStream = (header) => to.openStream(header),
): Promise<void> {
  const tracks: { stream: OutStream; assembler: Assembler }[] = [];
  try {
    for (const frame of framesOn(tape)) {
      if (to.closed) return;
      const { type, id, mediaUrn: label = '', isSequence = false, unbounded = false } = frame;
      const track = (tracks[Number(id)] ??= {
        stream: open({ label, isSequence, unbounded, output: frame.output, meta: frame.meta }),
        assembler: new Assembler(to.folder),
      });
      if (type === FrameType.STREAM_END) track.stream.end();
      if (type !== FrameType.CHUNK) continue;
      const items = itemsIn(frame, track.assembler);
      try {
        await track.stream.write(items);
      } finally {
        items.release();
      }
    }
  } finally {
    for (const { assembler } of tracks) assembler.discard();
  }
}

function* framesOn(tape: Item): Generator<Frame> {
  const link = new Link({ write: () => true }, systemClock, DEFAULT_TERMS);
  for (const piece of tape.pieces()) {
    const frames: Frame[] = [];
    link.receive(piece, (frame) => frames.push(frame));
    yield* frames;
  }
}

function itemsIn(
  { payload = Buffer.alloc(0), packed, meta }: Frame,
  assembler: Assembler,
): ItemBatch {
  if (packed !== undefined) return unpack(payload, packed);
  const item = assembler.add(payload, meta, 0);
  return item ? ItemBatch.of([item]) : ItemBatch.EMPTY;
}
