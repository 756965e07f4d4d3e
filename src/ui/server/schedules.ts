import cronstrue from 'cronstrue';

import { type Failure, toFailure } from '../../events/failure.js';
import { TURN_OUTCOMES } from '../../project/schedule-keys.js';
import { excerpt } from '../../report/failure-text.js';
import { localTime } from '../../run/history/story.js';
import { editSchedule, versionOf } from '../../schedule/edit.js';
import { missingSettings } from '../../schedule/notify/channels.js';
import { standingOf } from '../../schedule/overview.js';
import type { Scheduler } from '../../schedule/scheduler.js';
import type { Delivery } from '../../schedule/state.js';
import { hostZone, Timing } from '../../schedule/timing.js';
import type { Refusal } from '../api/endpoint.js';
import * as api from '../api/schedules.js';
import type { Project } from './project.js';
import { route, type Route } from './route.js';

const TURNS_SHOWN = 5;

export function scheduleRoutes({ scheduler }: Project): Route[] {
  const { path } = scheduler.file;
  return [
    route(api.getSchedules, () => overviewOf(scheduler)),
    route(api.previewTimes, ({ cron, timezone }) => {
      try {
        return timesOf(new Timing(cron, timezone));
      } catch (thrown) {
        return { problem: refusalOf(toFailure(thrown)) };
      }
    }),
    route(api.saveSchedule, ({ values, ...edit }) =>
      editSchedule(path, { ...edit, value: values }),
    ),
    route(api.pauseSchedule, ({ isPaused, ...edit }) =>
      editSchedule(path, { ...edit, key: 'paused', value: isPaused || undefined }),
    ),
    route(api.deleteSchedule, (edit) => editSchedule(path, { ...edit, value: undefined })),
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
  const sound = config ? inForce.filter(({ name }) => !mistakes.has(name)) : [];
  const older = inForce.filter((each) => !sound.includes(each));
  return {
    schedules: sound.map((schedule) => ({
      ...timesOf(schedule.timing),
      ...standingOf(schedule, state),
      name: schedule.name,
      version: versionOf(config!, schedule.name)!,
      values: config!.schedules().value(schedule.name) as api.ScheduleValues,
    })),
    problems: problems.map(refusalOf),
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

function timesOf(timing: Timing): api.Times {
  const { expression, zone } = timing;
  const next = timing.next(TURNS_SHOWN, Date.now()).map((time) => timing.shown(time));
  try {
    return {
      zone,
      next,
      words: cronstrue.toString(expression, { use24HourTimeFormat: true, verbose: true }),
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
