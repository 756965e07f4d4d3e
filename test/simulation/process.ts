import { Server } from '../../src/sdk/server.js';
import { cancellation } from '../../src/async/scope.js';
import { deferred } from '../../src/async/waiting.js';

/** One direction of a link. Bytes keep their order, but are delayed, cut up and joined. */
class Pipe {
  private queue = [];
  private size = 0;
  private moving = false;
  private congested = false;
  private ending = false;

  constructor(
    private readonly rig,
    private readonly events,
  ) {}

  write(bytes) {
    if (this.ending) return true;
    this.queue.push(bytes);
    this.size += bytes.length;
    this.congested ||= this.size > this.rig.network.capacity;
    this.move();
    return !this.congested;
  }

  /** Only the first `kept` part of what is under way still arrives. */
  end(kept = 1) {
    if (this.ending) return;
    this.ending = true;
    this.queue = [Buffer.concat(this.queue, (this.size = Math.floor(this.size * kept)))];
    this.move();
  }

  private move() {
    if (this.moving) return;
    this.moving = true;
    const { clock, random, network } = this.rig;
    clock.after(random.next() * network.delay, () => this.deliver());
  }

  private deliver() {
    const { random, network } = this.rig;
    const all = Buffer.concat(this.queue);
    const count = random.chance(network.cuts) ? random.below(all.length) : all.length;
    [this.queue, this.size] = [[all.subarray(count)], all.length - count];
    if (count > 0) this.events.data(all.subarray(0, count));
    this.moving = false;
    if (this.size > 0) return this.move();
    if (this.ending) return this.events.end();
    if (!this.congested) return;
    this.congested = false;
    this.events.drain();
  }
}

/** One life of a cartridge: the real SDK server, as a `Transport`. */
export class MemoryProcess {
  alive = true;
  reaped = false;
  readonly session;
  readonly folder;
  private readonly exitInfo = deferred();
  readonly gone = this.exitInfo.promise;
  private how;
  private readonly stdin;
  private readonly stdout;

  constructor(
    readonly cartridge,
    host,
    private readonly rig,
  ) {
    this.stdin = new Pipe(rig, {
      data: (bytes) => this.alive && this.session.receive(bytes),
      drain: () => host.drain(),
      end: () => this.exit('exited with status 0', 1),
    });
    this.stdout = new Pipe(rig, {
      data: (bytes) => host.data(bytes),
      drain: () => this.session.link.drained(),
      end: () => {
        host.end();
        rig.clock.after(rig.random.next() * rig.network.delay, () => {
          this.reaped = true;
          this.exitInfo.resolve({ how: this.how, stderrTail: [] });
        });
      },
    });
    this.folder = rig.newFolder();
    this.session = new Server(cartridge, this.stdout, rig.clock, this.folder).session;
  }

  write(bytes) {
    return this.stdin.write(bytes);
  }

  end() {
    this.stdin.end();
  }

  kill() {
    this.exit('was ended by SIGKILL', this.rig.random.next());
  }

  private exit(how, kept) {
    if (!this.alive) return;
    [this.alive, this.how] = [false, how];
    this.stdout.end(kept);
    this.session.abandon(cancellation('ABORTED', 'environment', 'the process is gone'));
  }
}
