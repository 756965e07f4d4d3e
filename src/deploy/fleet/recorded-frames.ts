import { TimeSlicer } from '../../async/time-slicer.js';
import { ContentBuilder } from '../../values/builders.js';
import { systemClock } from '../../async/clock.js';
import { drain, type ItemStream } from '../../values/item-stream.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { Assembler } from '../../wire/assembler.js';
import { chunksOf, unpack } from '../../wire/chunks.js';
import { FrameEncoder } from '../../wire/encode.js';
import type { Exchange } from '../../wire/exchange.js';
import { type Frame, FrameType } from '../../wire/frame.js';
import { Link } from '../../wire/link.js';
import type { OutStream, StreamHeader } from '../../wire/streams.js';
import { DEFAULT_PROTOCOL } from '../../wire/protocol-options.js';

/*
 * A job's input and output are recordings: the streams of one side of a request, encoded as the
 * frames that would carry them. A frame's id is the number of its stream.
 */

export class FrameRecorder {
  private readonly encoder = new FrameEncoder();
  private readonly content: ContentBuilder;
  private readonly slicer = new TimeSlicer();
  private streams = 0;

  constructor(folder: SpoolFolder) {
    this.content = new ContentBuilder(folder);
  }

  /** A stream that fails is recorded up to the failure, with no STREAM_END. */
  async record(
    header: StreamHeader,
    stream: ItemStream,
    see?: (items: ItemBatch) => void,
  ): Promise<void> {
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
    await drain(stream, async (items) => {
      see?.(items);
      for (const chunk of chunksOf(items, isSequence, DEFAULT_PROTOCOL)) {
        this.add({ type: FrameType.CHUNK, id, chunkIndex: 0, checksum: 0n, ...chunk });
        if (this.slicer.due) await this.slicer.rest();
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
    this.encoder.add(frame, DEFAULT_PROTOCOL.maxFrame);
    for (const bytes of this.encoder.take()) this.content.add(bytes);
  }
}

/** Sends the recorded streams, as fast as the other side takes them. */
export async function replay(
  recording: Item,
  to: Exchange,
  open: (header: StreamHeader) => OutStream = (header) => to.openStream(header),
): Promise<void> {
  const tracks: { stream: OutStream; assembler: Assembler }[] = [];
  try {
    for (const frame of framesIn(recording)) {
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

function* framesIn(recording: Item): Generator<Frame> {
  const link = new Link({ write: () => true }, systemClock, DEFAULT_PROTOCOL);
  for (const piece of recording.pieces()) {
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
