import {
  ActionIcon,
  Anchor,
  AppShell,
  Burger,
  Group,
  NavLink,
  Text,
  useComputedColorScheme,
  useMantineColorScheme,
} from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { LogOut, Moon, Sun } from 'lucide-react';
import { Fragment, type ReactNode, use, useEffect } from 'react';
import { Link, Outlet, useLocation } from 'react-router';
import { notifyFailure } from '../parts/action.js';
import { State } from '../parts/state.js';
import { Session } from '../server/session.js';
import { useUpdates } from '../server/updates.js';
import { Brand } from './brand.js';
import { MENU } from './menu.js';

export function Shell({ onLogOut }: { onLogOut(): Promise<void> }): ReactNode {
  const [isOpen, { toggle, close }] = useDisclosure();
  const { pathname } = useLocation();
  const isLive = useUpdates();
  const session = use(Session);
  const { setColorScheme } = useMantineColorScheme();
  const otherScheme = useComputedColorScheme() === 'dark' ? 'light' : 'dark';
  useEffect(() => void scrollTo(0, 0), [pathname]);
  const section = `/${pathname.split('/')[1]}`;

  return (
    <AppShell
      header={{ height: 52 }}
      navbar={{ width: 200, breakpoint: 'sm', collapsed: { mobile: !isOpen } }}
      padding="lg"
    >
      <AppShell.Header>
        <Group h="100%" px="md" gap="sm" wrap="nowrap">
          <Burger opened={isOpen} onClick={toggle} hiddenFrom="sm" size="sm" aria-label="Menu" />
          <Brand />
          <Anchor href="#content" className="skip-link">
            Skip to the content
          </Anchor>
          <Group ml="auto" role="status">
            <State state={isLive ? 'live' : 'reconnecting'} />
          </Group>
          <ActionIcon
            variant="default"
            aria-label={`Switch to the ${otherScheme} theme`}
            onClick={() => setColorScheme(otherScheme)}
          >
            {otherScheme === 'dark' ? <Moon size={16} /> : <Sun size={16} />}
          </ActionIcon>
          {session?.authenticated && (
            <>
              <Text size="sm" visibleFrom="sm">
                {session.username}
              </Text>
              <ActionIcon
                variant="default"
                aria-label="Log out"
                onClick={() => void onLogOut().catch(notifyFailure)}
              >
                <LogOut size={16} />
              </ActionIcon>
            </>
          )}
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="xs" aria-label="Pages" className="scrolls">
        {MENU.map(({ heading, entries }) => (
          <Fragment key={heading}>
            <Text size="xs" c="dimmed" fw={600} px="sm" pt="sm" pb={4}>
              {heading}
            </Text>
            {entries.map(({ path, label, Icon }) => (
              <NavLink
                key={path}
                component={Link}
                to={path}
                label={label}
                leftSection={<Icon size={16} />}
                aria-current={section === path ? 'page' : undefined}
                onClick={close}
                py={6}
                bdrs="md"
              />
            ))}
          </Fragment>
        ))}
      </AppShell.Navbar>
      <AppShell.Main id="content">
        <Outlet key={pathname} />
      </AppShell.Main>
    </AppShell>
  );
}
