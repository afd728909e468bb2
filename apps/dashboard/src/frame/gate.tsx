import { Button, Center, Paper, PasswordInput, Stack, Text } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import { useLocation, useNavigate } from 'react-router';
import { ErrorNote } from '../parts/notes.js';
import { client } from '../server/client.js';
import { queries, SESSION_KEY } from '../server/data.js';
import { Session } from '../server/session.js';
import { Brand } from './brand.js';
import { Shell } from './shell.js';

/** Shows the dashboard to those who are logged in, and the login form to others. */
export function Gate(): ReactNode {
  const { hash, pathname } = useLocation();
  const navigate = useNavigate();
  const session = useQuery({
    queryKey: SESSION_KEY,
    queryFn: () => client.dashboard.security(),
    refetchInterval: ({ state }) => (state.error ? 2000 : false),
  });
  const {
    mutate: logIn,
    error,
    isPending,
  } = useMutation({
    mutationFn: (proof: { token: string } | { code: string }) => client.dashboard.logIn(proof),
    onSuccess: () => session.refetch(),
  });

  const code = new URLSearchParams(hash.slice(1)).get('login');
  useEffect(() => {
    if (!code || !session.isSuccess) return;
    logIn({ code });
    void navigate(pathname, { replace: true });
  }, [code, session.isSuccess, logIn, navigate, pathname]);

  const { data } = session;
  if (data && (data.authenticated || !data.authenticationEnabled)) {
    return (
      <Session value={data}>
        <Shell onLogOut={logOut} />
      </Session>
    );
  }
  if (session.isPending) return null;
  return (
    <LoginForm
      hasProvider={data?.identityProvider === true}
      error={session.error ?? error}
      isBusy={isPending || !!code}
      onSubmit={(token) => logIn({ token })}
    />
  );
}

async function logOut(): Promise<void> {
  await client.dashboard.logOut();
  await queries.resetQueries({ queryKey: SESSION_KEY });
  queries.removeQueries({ type: 'inactive' });
}

function LoginForm({
  hasProvider,
  error,
  isBusy,
  onSubmit,
}: {
  hasProvider: boolean;
  error: Error | null;
  isBusy: boolean;
  onSubmit(token: string): void;
}): ReactNode {
  const [token, setToken] = useState('');
  return (
    <Center component="main" h="100vh" p="md">
      <Paper
        component="form"
        p="xl"
        w={420}
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit(token);
        }}
      >
        <Stack>
          <Text component="h1">
            <Brand />
          </Text>
          <Text size="sm" c="dimmed">
            Open the link that <code>millrace up</code> printed, or enter a token. The first one is
            in the file <code>token</code> in the server’s data directory.
          </Text>
          <PasswordInput
            label="Token"
            required
            autoFocus
            autoComplete="current-password"
            value={token}
            onChange={(event) => setToken(event.target.value)}
          />
          <ErrorNote error={error} />
          <Button type="submit" loading={isBusy}>
            Log in
          </Button>
          {hasProvider && (
            <Button component="a" href="/security/oidc/login" variant="default">
              Log in with single sign-on
            </Button>
          )}
        </Stack>
      </Paper>
    </Center>
  );
}
