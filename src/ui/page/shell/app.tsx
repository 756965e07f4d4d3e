import './app.css';

import { MapPinOff } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { Link, Redirect, useLocation } from 'wouter';

import { mayAct } from '../../api/endpoint.js';
import { getSession } from '../../api/session.js';
import { Refused } from '../common/client.js';
import { LazyPart } from '../common/lazy-part.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { SessionContext, useSession } from '../common/session.js';
import { AccountButton } from './account-button.js';
import { SCREENS } from './screens.js';
import { SignIn } from './sign-in.js';
import { ThemeButton } from './theme-button.js';

const USER_KEY = 'capdag.user';
/** Whose answers, forms and open files this tab holds. */
let tabUser = sessionStorage.getItem(USER_KEY);

export function App(): ReactNode {
  const { data: session, error } = useAnswer(getSession, {});
  const isSignedOut = error instanceof Refused && error.refusal.kind === 'NotSignedIn';
  const isOtherUser = session !== undefined && session.name !== (tabUser ??= session.name);
  useEffect(() => {
    if (isOtherUser) sessionStorage.clear();
    if (session) sessionStorage.setItem(USER_KEY, session.name);
    if (isOtherUser) location.reload();
  }, [session, isOtherUser]);
  if (isOtherUser) return null;
  return (
    <div className="app">
      {isSignedOut ? <SignIn /> : <ErrorNotice error={error} />}
      {session && !isSignedOut && (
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
  const current = screens.find(({ path }) => `${location}/`.startsWith(`${path}/`));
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
      <main>
        <LazyPart key={current?.path}>
          {current ? (
            <current.component />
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
