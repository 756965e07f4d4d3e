import './app.css';

import { useQuery } from '@tanstack/react-query';
import { Lock, MapPinOff } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { Link, Redirect, useLocation } from 'wouter';

import { mayAct } from '../../api/endpoint.js';
import { getSession, getSignIn } from '../../api/session.js';
import { call } from '../common/client.js';
import { LazyPart } from '../common/lazy-part.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { NotCommittedNotice } from '../common/saving.js';
import { SessionContext } from '../common/session-context.js';
import { useSession } from '../common/session.js';
import { AccountButton } from './account-button.js';
import { SCREENS } from './screens.js';
import { SignIn } from './sign-in.js';
import { ThemeButton } from './theme-button.js';

const USER_KEY = 'capdag.user';
/** Whose answers, forms and open files this tab holds. */
let tabUser = sessionStorage.getItem(USER_KEY);

export function App(): ReactNode {
  const { data: session, error } = useQuery({
    queryKey: [getSession.path],
    // Asking `getSession` with no valid token would put an error in the browser's console.
    queryFn: async ({ signal }) => (await call(getSignIn, {}, signal)).session ?? null,
  });
  const isOtherUser = !!session && session.name !== (tabUser ??= session.name);
  useEffect(() => {
    if (isOtherUser) sessionStorage.clear();
    if (session) sessionStorage.setItem(USER_KEY, session.name);
    if (isOtherUser) location.reload();
  }, [session, isOtherUser]);
  if (isOtherUser) return null;
  return (
    <div className="app">
      {session === null ? <SignIn /> : <ErrorNotice error={error} />}
      {session && (
        <SessionContext value={session}>
          <Screens />
        </SessionContext>
      )}
    </div>
  );
}

function Screens(): ReactNode {
  const { folder, role } = useSession();
  const [location] = useLocation();
  const screens = SCREENS.filter((screen) => mayAct(role, screen.role));
  const current = SCREENS.find(({ path }) => `${location}/`.startsWith(`${path}/`));
  const name = folder.split('/').at(-1) || folder;
  if (location === '/' && screens[0]) return <Redirect to={screens[0].path} replace />;
  return (
    <>
      <title>{`${name} · capdag`}</title>
      <header className="top-bar row">
        <strong>capdag</strong>
        <span className="muted project-name" title={folder}>
          {name}
        </span>
        <nav className="row grow" aria-label="Screens">
          {screens.map(({ path, title, icon: Icon }) => (
            <Link key={path} href={path} aria-current={path === current?.path ? 'page' : undefined}>
              <Icon /> {title}
            </Link>
          ))}
        </nav>
        <ThemeButton />
        <AccountButton />
      </header>
      <NotCommittedNotice />
      <main>
        <LazyPart key={current?.path}>
          {current && screens.includes(current) ? (
            <current.component />
          ) : current ? (
            <Empty icon={Lock} title={`This screen needs the role ${current.role}`}>
              <p>Your role is {role}. An admin can change it.</p>
              <Link href="/">Go to the start</Link>
            </Empty>
          ) : (
            <Empty icon={MapPinOff} title="There is nothing at this address">
              <Link href="/">Go to the start</Link>
            </Empty>
          )}
        </LazyPart>
      </main>
    </>
  );
}
