import { CalendarClock, Files, History, type LucideIcon, Settings, Users } from 'lucide-react';
import { type ComponentType, lazy } from 'react';

import type { Role } from '../../api/endpoint.js';
import { FilesScreen } from '../editor/files-screen.js';

interface Screen {
  readonly title: string;
  readonly icon: LucideIcon;
  /** The screen also gets every address below this one. */
  readonly path: string;
  readonly role: Role;
  readonly component: ComponentType;
}

/** In the order of the top bar. The first that a user may see is their home. */
export const SCREENS: readonly Screen[] = [
  {
    title: 'Files',
    icon: Files,
    path: '/files',
    role: 'member',
    // The page starts here, and React shows a lazy component no sooner than after 300 ms.
    component: FilesScreen,
  },
  {
    title: 'Runs',
    icon: History,
    path: '/runs',
    role: 'viewer',
    component: lazy(() => import('../runs/runs-screen.js')),
  },
  {
    title: 'Schedules',
    icon: CalendarClock,
    path: '/schedules',
    role: 'member',
    component: lazy(() => import('../schedules/schedules-screen.js')),
  },
  {
    title: 'Users',
    icon: Users,
    path: '/users',
    role: 'admin',
    component: lazy(() => import('../users/users-screen.js')),
  },
  {
    title: 'Settings',
    icon: Settings,
    path: '/settings',
    role: 'member',
    component: lazy(() => import('../settings/settings-screen.js')),
  },
];
