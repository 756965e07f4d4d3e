import { Failure, toFailure } from '../../events/failure.js';
import { describeEnding, ProcessGroup } from '../../process/group.js';
import type { Reaper } from '../../process/reaper.js';
import { CaptureQueue } from '../../values/capture-queue.js';
import type { Meta } from '../../values/item.js';
import type { Device } from '../../values/live-selector.js';

const BUFFERS_A_SECOND = 10;
const SAMPLE_BYTES = 2;
const PNG_SIGNATURE_BYTES = 8;
/** A chunk of a PNG has its length, its type and a checksum around its data. */
const CHUNK_OVERHEAD = 12;
/** The status with which ffmpeg ends after a signal that it has handled. */
const SIGNALLED = 255;
/** A device that hangs keeps ffmpeg from heeding a signal. */
const STOP_MS = 3000;

/** A microphone or a webcam, read through ffmpeg. */
export class DeviceFeed extends CaptureQueue {
  meta: Meta;
  private ffmpeg: ProcessGroup | undefined;
  private pieces: Buffer[] = [];
  private held = 0;
  /** How many bytes the item under way is known to have. For a PNG, that is up to its next chunk's type. */
  private needed: number;
  private firstMs: number | undefined;
  private killTimer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly device: Device,
    reaper: Reaper,
  ) {
    super(device);
    this.meta =
      device.kind === 'microphone'
        ? {
            feed: device.kind,
            sample_rate: device.sampleRate,
            channels: device.channels,
            sample_format: 's16le',
          }
        : { feed: device.kind, frame_format: 'png' };
    this.needed = this.firstNeeded;
    this.run(reaper).then(
      () => this.end(),
      (thrown) => this.end(toFailure(thrown)),
    );
  }

  /** ffmpeg first hands over what it has captured. */
  override stop(): void {
    if (this.isStopped) return;
    this.isStopped = true;
    if (!this.isOpen || !this.ffmpeg) return this.end();
    this.ffmpeg.signal('SIGINT');
    this.killTimer = setTimeout(() => this.end(), STOP_MS);
  }

  protected release(): void {
    clearTimeout(this.killTimer);
    this.ffmpeg?.signal('SIGKILL');
  }

  private get firstNeeded(): number {
    const { device } = this;
    if (device.kind === 'webcam') return PNG_SIGNATURE_BYTES + CHUNK_OVERHEAD;
    return Math.ceil(device.sampleRate / BUFFERS_A_SECOND) * device.channels * SAMPLE_BYTES;
  }

  private async run(reaper: Reaper): Promise<void> {
    const command = { program: 'ffmpeg', args: argumentsFor(this.device) };
    const ffmpeg = await ProcessGroup.start(command, reaper).catch((thrown) => {
      const isMissing = (thrown as NodeJS.ErrnoException).code === 'ENOENT';
      if (!isMissing) throw toFailure(thrown, 'cannot start ffmpeg');
      throw this.trouble('it needs ffmpeg, which is not on the PATH').with({
        hint: 'install ffmpeg',
      });
    });
    this.ffmpeg = ffmpeg;
    if (!this.isOpen) this.release();
    ffmpeg.child.stdout.on('data', (bytes: Buffer) => this.add(bytes));
    const ending = await ffmpeg.closed;
    const endedWell = ending.how === 'exited' && [0, SIGNALLED].includes(ending.status);
    if (!endedWell && !this.isStopped) {
      const hint = `choose another with --selector '{"device": "…"}'`;
      throw this.trouble(`ffmpeg ${describeEnding(ending)}`).with({
        context: ffmpeg.stderrTail(),
        hint,
      });
    }
    // The last buffer of sound may be short, but half a picture is none.
    if (this.device.kind === 'microphone' && this.held > 0) this.give(Buffer.concat(this.pieces));
  }

  private add(bytes: Buffer): void {
    this.pieces.push(bytes);
    this.held += bytes.length;
    while (this.isOpen && this.held >= this.needed) {
      const isWebcam = this.device.kind === 'webcam';
      const head = isWebcam ? this.bytesAt(this.needed - CHUNK_OVERHEAD, 8) : undefined;
      if (head && head.toString('latin1', 4) !== 'IEND') {
        this.needed += head.readUInt32BE(0) + CHUNK_OVERHEAD;
        continue;
      }
      const all = Buffer.concat(this.pieces);
      this.give(all.subarray(0, this.needed));
      this.pieces = [all.subarray(this.needed)];
      this.held -= this.needed;
      this.needed = this.firstNeeded;
    }
  }

  /** They lie near the end, so the pieces before them are not joined. */
  private bytesAt(offset: number, size: number): Buffer {
    let [at, start] = [this.pieces.length, this.held];
    while (start > offset) start -= this.pieces[--at]!.length;
    const tail = this.pieces.slice(at);
    return (tail.length > 1 ? Buffer.concat(tail) : tail[0]!)
      .subarray(offset - start)
      .subarray(0, size);
  }

  private give(item: Buffer): void {
    const { device } = this;
    if (device.kind === 'microphone') {
      const samples = this.captured * Math.ceil(device.sampleRate / BUFFERS_A_SECOND);
      return this.capture(item, Math.round((samples * 1e6) / device.sampleRate));
    }
    if (this.firstMs === undefined)
      this.meta = { ...this.meta, width: item.readUInt32BE(16), height: item.readUInt32BE(20) };
    const now = performance.now();
    this.capture(item, Math.round((now - (this.firstMs ??= now)) * 1000));
  }

  private trouble(why: string): Failure {
    const message = `cannot capture from the ${this.device.kind} ${inputOf(this.device).name}: ${why}`;
    return new Failure({ kind: 'FeedFailed', class: 'environment', message });
  }
}

/** The format is always stated, so that ffmpeg never takes a device's name for a URL or an option. */
function inputOf({ kind, name }: Device): { format: string; name: string } {
  if (name?.startsWith('lavfi:')) return { format: 'lavfi', name: name.slice('lavfi:'.length) };
  const isSound = kind === 'microphone';
  if (process.platform === 'darwin')
    return { format: 'avfoundation', name: name ?? (isSound ? ':0' : '0') };
  if (name?.startsWith('pulse:') && isSound)
    return { format: 'pulse', name: name.slice('pulse:'.length) };
  return { format: isSound ? 'alsa' : 'v4l2', name: name ?? (isSound ? 'default' : '/dev/video0') };
}

function argumentsFor(device: Device): string[] {
  const { format, name } = inputOf(device);
  const option = (flag: string, value: number | string | undefined): string[] =>
    value === undefined ? [] : [flag, String(value)];
  // A generated source would otherwise run as fast as it can.
  const asked = format === 'lavfi' ? ['-re'] : [];
  const given = option(
    '-t',
    device.durationMs === undefined ? undefined : `${device.durationMs}ms`,
  );
  if (device.kind === 'microphone') {
    given.push('-vn', '-ar', `${device.sampleRate}`, '-ac', `${device.channels}`, '-f', 's16le');
  } else {
    const { size, framerate } = device;
    if (format === 'lavfi') given.push(...option('-s', size), ...option('-r', framerate));
    else asked.push(...option('-video_size', size), ...option('-framerate', framerate));
    // One thread, since each further one holds a frame back.
    given.push('-an', '-c:v', 'png', '-pix_fmt', 'rgba', '-threads', '1', '-f', 'image2pipe');
  }
  const input = [...asked, '-f', format, '-i', name];
  return ['-nostdin', '-v', 'error', ...input, ...given, '-flush_packets', '1', 'pipe:1'];
}
