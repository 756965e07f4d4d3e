import cronstrue from 'cronstrue';
import * as v from 'valibot';

import { type Failure, toFailure } from '../../events/failure.js';
import { TURN_OUTCOMES } from '../../project/schedule-keys.js';
import { excerpt } from '../../report/failure-text.js';
import { localTime } from '../../run/history/story.js';
import { editSchedule, type ScheduleEdit, versionOf } from '../../schedule/edit.js';
import { missingSettings } from '../../schedule/notify/channels.js';
import { standingOf } from '../../schedule/overview.js';
import { fixedInputsOf, missingInputs } from '../../schedule/schedule.js';
import type { Scheduler } from '../../schedule/scheduler.js';
import type { Delivery } from '../../schedule/state.js';
import { hostZone, Timing } from '../../schedule/timing.js';
import type { Refusal } from '../api/endpoint.js';
import type { Saved } from '../api/files.js';
import * as api from '../api/schedules.js';
import type { Project } from './project.js';
import { type RequestContext, route, type ApiRoute } from './route.js';

const TURNS_SHOWN = 5;

export function scheduleRoutes({ folder, scheduler, committer }: Project): ApiRoute[] {
  const { path } = scheduler.file;
  const save = (edit: ScheduleEdit, { caller }: RequestContext): Promise<Saved> => {
    editSchedule(path, edit);
    return committer.saved(path, caller);
  };
  return [
    route(api.getSchedules, () => overviewOf(scheduler)),
    route(api.previewTimes, ({ cron, timezone }) => {
      try {
        return timesOf(new Timing(cron, timezone));
      } catch (thrown) {
        return { problem: refusalOf(toFailure(thrown)) };
      }
    }),
    route(api.previewArgs, (words) => {
      try {
        return { missing: missingInputs(fixedInputsOf(words), folder) };
      } catch (thrown) {
        return { missing: [], problem: refusalOf(toFailure(thrown)) };
      }
    }),
    route(api.saveSchedule, ({ values, ...edit }, call) => save({ ...edit, value: values }, call)),
    route(api.pauseSchedule, ({ isPaused, ...edit }, call) =>
      save({ ...edit, key: 'paused', value: isPaused || undefined }, call),
    ),
    route(api.deleteSchedule, (edit, call) => save({ ...edit, value: undefined }, call)),
    route(api.runSchedule, ({ name }, { caller }) => {
      scheduler.request(name, caller.name);
      scheduler.tick();
    }),
    route(api.testNotifications, async ({ name }) =>
      (await scheduler.testNotifications(name)).map(shownDelivery),
    ),
  ];
}

function overviewOf({ file, store }: Scheduler): api.Schedules {
  const { config, mistakes, problems, notes } = file.refresh();
  const state = store.read();
  const inForce = [...file.schedules.values()];
  const names = config?.schedules().keys ?? [];
  const schedules = names.flatMap((name): api.ShownSchedule[] => {
    const values = config!.schedules().value(name);
    const [schedule, mistake] = [file.schedules.get(name), mistakes.get(name)];
    // One that the form cannot show is mended in the file.
    const timing = v.is(api.VALUES, values) && timingIfValid(values);
    if (!timing) return [];
    return [
      {
        ...timesOf(timing),
        ...standingOf({ name, timing }, state),
        ...(mistake && { next: schedule ? timesOf(schedule.timing).next : [] }),
        name,
        version: versionOf(config!, name)!,
        values,
        mistake: mistake && refusalOf(mistake),
      },
    ];
  });
  const older = inForce.filter(({ name }) => !schedules.some((each) => each.name === name));
  return {
    schedules,
    problems: problems
      .filter((problem) => !schedules.some(({ name }) => mistakes.get(name) === problem))
      .map(refusalOf),
    warnings: [
      ...older.map(({ name }) => `${name} goes on as it was before this mistake`),
      ...missingSettings(inForce).map(({ message }) => message),
      ...notes,
    ],
    deliveries: state.deliveries.map(shownDelivery).reverse(),
    hostZone: hostZone(),
    outcomes: TURN_OUTCOMES,
  };
}

function timingIfValid({ cron, timezone }: api.ScheduleValues): Timing | undefined {
  try {
    return new Timing(cron, timezone);
  } catch {
    return undefined;
  }
}

function timesOf(timing: Timing): api.Times {
  const { expression, zone } = timing;
  const next = timing.next(TURNS_SHOWN, Date.now()).map((time) => timing.shown(time));
  try {
    const words = cronstrue.toString(expression, { use24HourTimeFormat: true });
    // Times of day with nothing after them could be taken for a single day's.
    return {
      zone,
      next,
      words: words.replace(/^At (\d\d:[\d:]+(,| and|, and)? ?)+$/, '$&, every day'),
    };
  } catch {
    // Croner knows a few forms that have no words here.
    return { zone, next, words: expression };
  }
}

function shownDelivery(delivery: Delivery): api.ShownDelivery {
  const { id, schedule, channel, outcome, status, attempts, problem } = delivery;
  const created = localTime(new Date(delivery.created).toISOString());
  return { id, schedule, channel, outcome, created, status, attempts, problem };
}

function refusalOf({ kind, message, hint, at }: Failure): Refusal {
  return { kind, message, hint, context: at ? excerpt(at) : [] };
}
