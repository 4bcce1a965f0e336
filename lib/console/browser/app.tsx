/** Finds out whether the app answers and accepts the key, and keeps the view in place while it does not. */
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState, type ReactNode } from "react";
import { ApiError } from "../../api/client.js";
import type { Health } from "../../api/replies/health.js";
import { codeOf, ConsoleClient } from "./data/client.js";
import { key } from "./data/key.js";
import { healthKey, queryClient, refreshAll } from "./data/reads.js";
import { Notice, Quiet } from "./parts/basics.js";
import { Dialog } from "./parts/dialog.js";
import { AskForKey, Problem } from "./parts/loaded.js";
import { Shell } from "./shell.js";

/** An unhealthy app still lists its hubs, and the others may be fine. */
async function readHealth(): Promise<Health> {
  try {
    return await new ConsoleClient(undefined).get<Health>("health");
  } catch (error) {
    const health = error instanceof ApiError && (error.response?.body as Partial<Health> | null | undefined);
    if (health && health.hubs) return health as Health;
    throw error;
  }
}

function KeyForm({ refused, onEntered }: { refused: boolean; onEntered: () => void }): ReactNode {
  return (
    <form
      className="key-form"
      onSubmit={(event) => {
        event.preventDefault();
        key.set((new FormData(event.currentTarget).get("key") as string).trim());
        event.currentTarget.reset();
        onEntered();
      }}
    >
      {refused && <Notice tone="bad">The app refused that key.</Notice>}
      <label className="field">
        Function key
        <input name="key" type="password" required autoFocus autoComplete="off" pattern="\s*[!-~]+\s*" />
      </label>
      <button className="primary">Open</button>
      <Quiet>The key is kept until you close this tab.</Quiet>
    </form>
  );
}

export function App(): ReactNode {
  const [asking, setAsking] = useState(false);
  const { data, error, errorUpdateCount, refetch } = useQuery({
    queryKey: healthKey,
    queryFn: readHealth,
    refetchInterval: ({ state }) =>
      codeOf(state.error) === "no-key" ? false : state.error || !state.data?.healthy ? 3000 : 30_000,
  });
  const works = error === null && data?.healthy;
  useEffect(() => {
    if (works && errorUpdateCount > 0) refreshAll();
  }, [works, errorUpdateCount]);

  const needsKey = codeOf(error) === "no-key";
  const form = (
    <KeyForm
      refused={needsKey && key.get() !== undefined}
      onEntered={() => {
        setAsking(false);
        void refetch().then(refreshAll);
      }}
    />
  );
  if (!data) {
    return (
      <main className="entrance">
        <h1>Respool</h1>
        {needsKey ? form : error ? <Problem error={error} retry={refetch} /> : <Quiet>Loading…</Quiet>}
      </main>
    );
  }
  const forgetKey = (): void => {
    key.forget();
    void queryClient.resetQueries({ queryKey: healthKey });
  };
  return (
    <AskForKey value={() => setAsking(true)}>
      <Shell health={data} forgetKey={key.get() === undefined ? undefined : forgetKey}>
        {error && <Problem error={error} />}
      </Shell>
      {asking && (
        <Dialog title="Enter a key" className="narrow" onClose={() => setAsking(false)}>
          {form}
        </Dialog>
      )}
    </AskForKey>
  );
}
