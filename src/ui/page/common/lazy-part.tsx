import { Component, type ReactNode, Suspense } from 'react';

interface State {
  readonly error?: Error;
}

/** Holds a `lazy()` part. If that fails to load or to draw, the rest of the page still works. */
export class LazyPart extends Component<{ children: ReactNode }, State> {
  override state: State = {};

  static getDerivedStateFromError(error: Error): State {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return <Suspense>{this.props.children}</Suspense>;
    return (
      <div className="empty" role="alert">
        <h2>This part of the page has failed</h2>
        <p>{error.message}</p>
        <button onClick={() => location.reload()}>Reload</button>
      </div>
    );
  }
}
