import type { Project } from '../project.js';
import type { ApiRoute } from '../route.js';
import { historyRoutes } from './history.js';
import { launchRoutes } from './launch.js';
import { ProjectRuns } from './project-runs.js';
import { resultRoutes } from './results.js';

export function runRoutes({ folder }: Project): ApiRoute[] {
  const runs = new ProjectRuns(folder);
  return [launchRoutes, historyRoutes, resultRoutes].flatMap((routesFor) => routesFor(runs));
}
