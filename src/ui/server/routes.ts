import { analysisRoutes } from './analysis/routes.js';
import { builderRoutes } from './builder/routes.js';
import { fileRoutes } from './files/routes.js';
import type { Project } from './project.js';
import type { ApiRoute } from './route.js';
import { scheduleRoutes } from './schedules.js';
import { runRoutes } from './runs/routes.js';
import { sessionRoutes } from './session.js';
import { downloadRoutes } from './viewer/downloads.js';
import { tryRoutes } from './try/routes.js';
import { settingsRoutes } from './settings.js';
import { versionRoutes } from './versions/routes.js';
import { projectFileViewerRoutes } from './viewer/routes.js';
import { userRoutes } from './users.js';

/** The whole API. Making the routes starts nothing: each begins its work when it is first called. */
export function routesOf(project: Project): ApiRoute[] {
  const groups = [
    // One line for each part of the page.
    sessionRoutes,
    analysisRoutes,
    versionRoutes,
    settingsRoutes,
    fileRoutes,
    scheduleRoutes,
    builderRoutes,
    projectFileViewerRoutes,
    tryRoutes,
    userRoutes,
    downloadRoutes,
    runRoutes,
  ];
  return groups.flatMap((routesFor) => routesFor(project));
}
