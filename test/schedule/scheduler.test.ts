import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';

import fc from 'fast-check';

import { historyFolder } from '../../src/io/home.js';
import { projectStateFolder } from '../../src/project/state-folder.js';
import { begin } from '../../src/run/detached.js';
import { addFacts, firstFacts } from '../../src/run/history/facts.js';
import { FACTS_FILE } from '../../src/run/history/format.js';
import { standingOf } from '../../src/schedule/overview.js';
import { RecordedRuns } from '../../src/schedule/runs.js';
import { StateStore } from '../../src/schedule/store.js';
import { idle, ManualClock } from '../async/manual-clock.js';
import { COMPLETED, DAY, FAILED, HOUR, MINUTE, SECOND, VirtualProject } from './virtual.js';

const START = '2027-01-04T09:59:30Z';
const HOURLY = 'cron = "0 * * * *"';
const HOOK = 'notify = { webhook = "http://127.0.0.1:1/hook" }';
const stateFolder = ({ folder }: VirtualProject) => join(projectStateFolder(folder), 'schedules');

describe('daylight saving', () => {
  const [SPRING, AUTUMN] = ['2027-03-27T23:10:00Z', '2027-10-30T23:10:00Z'];
  for (const [start, cron, times] of [
    [SPRING, '30 2 * * *', ['03:00']],
    [SPRING, '30 2,3 * * *', ['03:00', '03:30']],
    [SPRING, '0 * * * *', ['01:00', '03:00', '04:00']],
    [AUTUMN, '30 2 * * *', ['02:30']],
    [AUTUMN, '30 2,3 * * *', ['02:30', '03:30']],
    [AUTUMN, '0 * * * *', ['02:00', '02:00+01:00', '03:00']],
  ] as const) {
    it(`"${cron}" in ${start === SPRING ? 'the gap' : 'the repeated hour'}, across restarts`, (t) => {
      const settings = `cron = "${cron}"\ntimezone = "Europe/Rome"\nmissed = "once"`;
      const project = new VirtualProject(t, start, settings);
      for (let count = 0; count < 14; count++) {
        project.pass(15 * MINUTE);
        project.restart(2);
      }
      assert.deepEqual(project.times, times);
      assert.deepEqual(project.logged('missed'), []);
    });
  }

  it('keeps a set time in a gap that ends at midnight, on time or to catch up', (t) => {
    // In Nuuk, 23:00 on Saturday 27 March 2027 becomes 00:00 on Sunday.
    for (const [cron, isAsleep, turns] of [
      ['30 23 * * SAT', false, ['2027-03-28 00:00:00']],
      ['0,30 22,23 * * *', true, ['2027-03-28 00:00:00']],
      ['0 0,23 * * *', false, ['2027-03-28 00:00:00']],
      ['30 23 * * SUN', false, []],
      ['*/30 23 * * *', false, []],
    ] as const) {
      const settings = `cron = "${cron}"\ntimezone = "America/Nuuk"\nmissed = "once"`;
      const project = new VirtualProject(t, '2027-03-27T23:50:00Z', settings);
      if (isAsleep) project.jump(2 * HOUR);
      project.pass(2 * HOUR, 5 * MINUTE);
      assert.deepEqual([project.started, project.logged('missed').length], [turns, +isAsleep]);
    }
  });

  it('catches up on a turn that was missed in the gap, or in the repeated hour', (t) => {
    for (const [start, turn] of [
      [SPRING, '2027-03-28 03:00:00'],
      [AUTUMN, '2027-10-31 02:30:00'],
    ]) {
      const settings = 'cron = "30 2 * * *"\ntimezone = "Europe/Rome"\nmissed = "once"';
      const project = new VirtualProject(t, start, settings);
      project.jump(2 * HOUR);
      project.pass(2 * HOUR);
      assert.deepEqual(project.started, [turn]);
    }
  });
});

describe('the clock', () => {
  it('repeats no turn when it is set back', (t) => {
    const project = new VirtualProject(t, START, `${HOURLY}\nmissed = "once"`);
    project.pass(2 * HOUR);
    project.jump(-2 * HOUR);
    project.restart();
    project.pass(3 * HOUR);
    assert.deepEqual(project.times, ['10:00', '11:00', '12:00']);
  });

  it('does not silence a schedule by having been a year ahead', (t) => {
    const project = new VirtualProject(t, START, 'cron = "* * * * *"');
    project.pass(40 * MINUTE);
    project.jump(365 * DAY);
    project.pass(40 * MINUTE);
    const before = project.started.length;
    project.jump(-365 * DAY);
    project.pass(3 * MINUTE);
    assert.deepEqual(project.times.slice(before), ['11:20', '11:21', '11:22']);
  });

  it('never gives a turn twice, under any jumps and restarts', (t) => {
    const step = fc.tuple(fc.integer({ min: -600, max: 600 }), fc.boolean());
    const property = fc.property(fc.array(step, { minLength: 30, maxLength: 60 }), (steps) => {
      const project = new VirtualProject(
        t,
        START,
        'cron = "* * * * *"\nmissed = "once"\noverlap = "queue"',
      );
      for (const [seconds, restarts] of steps) {
        project.jump(seconds * SECOND);
        if (restarts) project.restart(2);
        project.pass(MINUTE);
      }
      assert.ok(project.started.length > 5);
      assert.equal(new Set(project.started).size, project.started.length);
    });
    fc.assert(property, { seed: 24, numRuns: 5 });
  });
});

describe('missed turns', () => {
  for (const [missed, times] of [
    ['skip', ['14:00']],
    ['once', ['13:00', '14:00']],
  ] as const) {
    for (const cause of ['a suspend', 'a restart']) {
      it(`"${missed}" after ${cause}`, (t) => {
        const project = new VirtualProject(t, START, `${HOURLY}\nmissed = "${missed}"`);
        if (cause === 'a suspend') project.jump(3 * HOUR + 5 * MINUTE);
        else {
          project.now += 3 * HOUR + 40 * SECOND;
          project.restart(2);
        }
        project.pass(HOUR);
        assert.deepEqual(project.times, times);
        assert.equal(project.logged('from 2027-01-04 10:00 to 2027-01-04 13:00').length, 1);
      });
    }
  }

  for (const [left, ending] of [
    ['a run that died with the host', undefined],
    ['a pending retry', FAILED],
  ] as const) {
    it(`"once" is not skipped for ${left}`, (t) => {
      const project = new VirtualProject(t, START, `${HOURLY}\nmissed = "once"\nretries = 1`);
      [project.ending, project.isKilled] = [ending, true];
      project.pass(MINUTE);
      project.now += 90 * MINUTE;
      project.restart();
      project.ending = COMPLETED;
      project.pass(5 * MINUTE);
      assert.equal(project.times.at(-1), '11:00');
    });
  }

  it('"once" is skipped for a run that has been going all along', (t) => {
    const project = new VirtualProject(t, START, `${HOURLY}\nmissed = "once"`);
    project.ending = undefined;
    project.pass(MINUTE);
    project.now += 90 * MINUTE;
    project.restart();
    project.ending = COMPLETED;
    project.pass(5 * MINUTE);
    assert.deepEqual(project.times, ['10:00']);
  });

  it('has none from before a schedule was added, resumed or given other times', (t) => {
    const project = new VirtualProject(t, START, `${HOURLY}\nmissed = "once"\npaused = true`);
    project.pass(70 * MINUTE);
    project.configure(`${HOURLY}\nmissed = "once"`);
    project.pass(MINUTE);
    project.configure('cron = "10,15 * * * *"\nmissed = "once"');
    project.pass(10 * MINUTE);
    assert.deepEqual(project.times, ['11:15']);
  });
});

describe('overlap and retries', () => {
  for (const [overlap, times] of [
    ['skip', ['10:00', '10:03']],
    ['queue', ['10:00', '10:01', '10:02', '10:03']],
  ] as const) {
    it(`"${overlap}", with a restart while the run is going`, (t) => {
      const project = new VirtualProject(t, START, `cron = "* * * * *"\noverlap = "${overlap}"`);
      project.ending = undefined;
      project.pass(MINUTE);
      project.restart(2);
      project.pass(2 * MINUTE);
      assert.deepEqual(project.times, ['10:00']);
      project.ending = COMPLETED;
      project.pass(40 * SECOND, SECOND);
      assert.deepEqual(project.times, times);
    });
  }

  it('keeps a pending retry across a restart, and notifies once, after the last', async (t) => {
    const project = new VirtualProject(t, START, `${HOURLY}\nretries = 2\nbackoff = 300\n${HOOK}`);
    project.ending = FAILED;
    project.pass(5 * MINUTE);
    project.restart(2);
    assert.deepEqual(project.times, ['10:00']);
    project.pass(10 * MINUTE);
    assert.deepEqual([project.times, project.sent], [['10:00', '10:00'], []]);
    for (let count = 0; count < 8; count++, await idle()) project.pass(30 * SECOND);
    assert.deepEqual(project.times, ['10:00', '10:00', '10:00']);
    assert.deepEqual(
      project.sent.map(({ message }) => [message.outcome, message.attempts]),
      [['failed', 3]],
    );
  });

  it('retries a lost run, but not one that was aborted or whose record is gone', (t) => {
    for (const [ending, count] of [
      [{ outcome: 'lost' }, 2],
      [{ outcome: 'aborted', exit: 143 }, 1],
      [{ outcome: 'lost', isUnknown: true }, 1],
      // The first of these costs no attempt.
      [{ outcome: 'lost', hasNotBegun: true }, 3],
    ] as const) {
      const project = new VirtualProject(t, START, `${HOURLY}\nretries = 1\n${HOOK}`);
      project.ending = ending;
      project.pass(3 * MINUTE);
      assert.deepEqual([project.started.length, project.sent.length], [count, 1]);
    }
  });

  it('refuses a request while a run is going, but not for one that was killed', (t) => {
    const project = new VirtualProject(t, START, HOURLY);
    project.ending = undefined;
    project.pass(MINUTE);
    assert.throws(() => project.schedulers[0].request('job'), /still under way/);
    project.isKilled = true;
    project.schedulers[0].request('job');
    project.ending = { outcome: 'lost' };
    project.tick();
    assert.deepEqual(project.times, ['10:00', '10:00:30']);
  });

  it('skips no turn for a run that was killed, and has no retry to come', (t) => {
    const project = new VirtualProject(t, START, 'cron = "* * * * *"');
    [project.ending, project.isKilled] = [undefined, true];
    project.pass(90 * SECOND);
    project.ending = { outcome: 'lost' };
    project.pass(5 * SECOND, SECOND);
    assert.deepEqual(project.times, ['10:00', '10:01']);
  });

  it('ends a turn as failed, and tells of it, when its retry is called off', (t) => {
    const settings = `${HOURLY}\nretries = 1\nbackoff = 600\n${HOOK}`;
    for (const cause of ['a pause', 'a signal']) {
      const project = new VirtualProject(t, START, settings);
      const [scheduler] = project.schedulers;
      project.ending = FAILED;
      if (cause === 'a pause') {
        project.pass(MINUTE);
        project.configure(`${settings}\npaused = true`);
      } else {
        const id = scheduler.request('job');
        project.pass(5 * SECOND, SECOND);
        scheduler.interrupt(id, 'SIGINT');
      }
      project.pass(5 * SECOND, SECOND);
      const { last } = standingOf(scheduler.file.named('job'), scheduler.store.read());
      assert.deepEqual(
        [project.started.length, last?.outcome, last?.isRetrying, project.sent.length],
        [1, 'failed', false, 1],
      );
    }
  });

  it('gives the outcome of the latest run, while an earlier one waits for a retry', (t) => {
    const project = new VirtualProject(t, START, `${HOURLY}\nretries = 1\nbackoff = 6000`);
    const [scheduler] = project.schedulers;
    project.ending = FAILED;
    project.pass(10 * MINUTE);
    project.ending = COMPLETED;
    scheduler.request('job');
    project.pass(MINUTE);
    const { last, queued } = standingOf(scheduler.file.named('job'), scheduler.store.read());
    assert.deepEqual([last?.outcome, last?.isRetrying, queued], ['completed', false, 1]);
  });

  it('skips no turn for the pending retry of a request', (t) => {
    const project = new VirtualProject(t, START, `${HOURLY}\nretries = 1\nbackoff = 600`);
    project.ending = FAILED;
    project.schedulers[0].request('job');
    project.pass(MINUTE, SECOND);
    assert.deepEqual(project.times, ['09:59:30', '10:00']);
  });

  it('takes a run for lost only when its heartbeat stays away, as after a suspend', async (t) => {
    new VirtualProject(t, START, HOURLY);
    const folder = join(historyFolder(), 'a-a');
    mkdirSync(folder, { recursive: true });
    addFacts('a-a', firstFacts('a-a'));
    const lastHeartbeat = (ago: number) =>
      utimesSync(join(folder, FACTS_FILE), new Date(), new Date(Date.now() - ago));
    const clock = new ManualClock();
    const runs = new RecordedRuns(clock);
    for (const ago of [HOUR, HOUR, 0, HOUR, HOUR, HOUR]) {
      lastHeartbeat(ago);
      assert.equal(runs.endingOf('a-a'), undefined);
      await clock.advance(MINUTE);
    }
    assert.equal(runs.endingOf('a-a')?.outcome, 'lost');
  });

  it('knows that a run never began, if its process gave way to a cancellation', (t) => {
    new VirtualProject(t, START, HOURLY);
    const folder = join(historyFolder(), 'a-a');
    mkdirSync(folder, { recursive: true });
    addFacts('a-a', { ...firstFacts('a-a'), has_begun: false, is_called_off: true });
    assert.equal(begin('a-a'), false);
    utimesSync(join(folder, FACTS_FILE), new Date(), new Date(Date.now() - HOUR));
    const ending = new RecordedRuns(new ManualClock()).endingOf('a-a');
    assert.deepEqual(ending, { outcome: 'lost', hasNotBegun: true });
  });

  it('bounds the queue and the state', (t) => {
    const project = new VirtualProject(t, START, 'cron = "* * * * * *"\noverlap = "queue"');
    project.ending = undefined;
    project.pass(10 * MINUTE);
    assert.equal(new StateStore(project.folder).read().schedules[0].turns.length, 100);
    assert.ok(JSON.stringify(new StateStore(project.folder).read()).length < 8000);
    assert.equal(readdirSync(stateFolder(project)).length, 2);
  });

  it('runs a turn just once if the scheduler is killed as it starts the run', (t) => {
    for (const killedOnceStarted of [false, true]) {
      const project = new VirtualProject(t, START, HOURLY);
      const [folder, atKill] = [stateFolder(project), join(project.folder, 'at-kill')];
      project.onStart = (isStarted) => {
        if (isStarted !== killedOnceStarted) return;
        cpSync(folder, atKill, { recursive: true });
        throw new Error('killed');
      };
      project.pass(30 * SECOND);
      rmSync(folder, { recursive: true });
      cpSync(atKill, folder, { recursive: true });
      project.onStart = () => {};
      project.now += 10 * MINUTE;
      project.restart();
      project.pass(MINUTE);
      assert.deepEqual([project.times, project.logged('completed').length], [['10:00'], 1]);
    }
  });
});

describe('edits', () => {
  it('goes on as it was while capdag.toml is broken, and says so once', (t) => {
    const project = new VirtualProject(t, START, HOURLY);
    project.write('[schedules.job');
    project.pass(HOUR);
    project.configure('cron = "61 * * * *"');
    project.pass(HOUR);
    assert.deepEqual(project.times, ['10:00', '11:00']);
    assert.equal(project.problems.length, 2);
    assert.match(project.problems.join(), /not valid TOML.*minute: 61/);
  });

  it('reports the turns that passed while a new scheduler could not read the file', (t) => {
    const project = new VirtualProject(t, START, HOURLY);
    project.write('[schedules.job');
    project.restart();
    project.pass(10 * MINUTE);
    project.configure(HOURLY);
    project.pass(MINUTE);
    assert.deepEqual(project.lines, ['job: missed the turn of 2027-01-04 10:00']);
  });

  it('loses no turn to a file that is empty for a moment, and forgets a removed schedule', (t) => {
    const project = new VirtualProject(t, START, HOURLY);
    project.write('');
    project.pass(31 * SECOND, SECOND);
    project.configure(HOURLY);
    project.pass(MINUTE);
    project.write('');
    project.pass(HOUR);
    assert.deepEqual(project.times, ['10:00']);
    assert.deepEqual(new StateStore(project.folder).read().schedules, []);
  });
});

describe('the state', () => {
  it('redoes a change that another has overtaken', (t) => {
    const { folder } = new VirtualProject(t, START, HOURLY);
    const [slow, quick] = [new StateStore(folder), new StateStore(folder)];
    let others = 3;
    slow.update((state) => {
      for (; others > 0; others--) quick.update((own) => (own.page = `${own.page ?? ''}q`));
      state.page = `${state.page ?? ''}s`;
    });
    assert.equal(slow.read().page, 'qqqs');
  });

  it('runs nothing from a state that is damaged, or of a later format', (t) => {
    for (const [text, problem] of [
      ['{"for', /damaged/],
      ['{"format":2}', /later release/],
    ] as const) {
      const project = new VirtualProject(t, START, HOURLY);
      const name = readdirSync(stateFolder(project)).find((each) => each.endsWith('.json'))!;
      writeFileSync(join(stateFolder(project), name), text);
      project.pass(2 * MINUTE);
      assert.deepEqual([project.started, project.problems.length], [[], 1]);
      assert.match(project.problems[0], problem);
    }
  });
});

describe('notifications', () => {
  it('tries again under the same id, across restarts, and in the end gives up', async (t) => {
    const project = new VirtualProject(t, START, `cron = "0 10 * * *"\n${HOOK}`);
    project.ending = FAILED;
    project.onSend = () => Promise.reject(new Error('refused'));
    project.pass(MINUTE);
    for (let count = 0; count < 12; count++) {
      await idle();
      project.now += 115 * MINUTE;
      project.restart(2);
    }
    assert.equal(project.sent.length, 10);
    assert.equal(new Set(project.sent.map(({ id }) => id)).size, 1);
    assert.deepEqual(project.logged('gave up'), [
      'job: webhook not sent: refused; gave up after 10 attempts',
    ]);
  });

  it('delays no turn for a receiver that hangs', async (t) => {
    const project = new VirtualProject(t, START, `cron = "* * * * *"\n${HOOK}`);
    const answers: (() => void)[] = [];
    project.ending = FAILED;
    project.onSend = () => new Promise((resolve) => answers.push(resolve));
    project.pass(3 * MINUTE);
    assert.deepEqual([project.times, project.sent.length], [['10:00', '10:01', '10:02'], 3]);
    for (const answer of answers) answer();
    await project.schedulers[0].close();
    assert.equal(project.logged('webhook sent').length, 3);
  });
});
