import { type ComponentType, render } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { needsSignIn, replaceToken, storedToken } from "./core/api";
import { refresh } from "./core/query";
import { link, type Parameters, type Route, readRoute, useRoute } from "./core/route";
import { prepareSelection, scopeOf } from "./core/selection";
import { labelValue, productSelector } from "./core/selector";
import { useSignal } from "./core/signal";
import { CopyButton } from "./parts/controls";
import { Icon } from "./parts/icon";
import { Empty, Failure } from "./parts/panel";
import { ThemeButton } from "./parts/theme-button";
import { Compare } from "./views/compare";
import { Explore } from "./views/explore";
import { FunctionView } from "./views/function";
import { Overview } from "./views/overview";
import { ProfileView } from "./views/profile";
import { Profiles } from "./views/profiles";
import { SignIn } from "./views/sign-in";
import { Sql } from "./views/sql";
import "./styles/dashboard.css";

const HEAD_START_MS = 100;

interface View {
  title: string;
  component: ComponentType;
  /** The view in the menu that this one belongs to, if it has no entry of its own. */
  under?: string;
  /** The parameter that names what it shows. */
  subject?: string;
}

const VIEWS: ReadonlyMap<string, View> = new Map([
  ["", { title: "Overview", component: Overview }],
  ["explore", { title: "Explore", component: Explore }],
  ["function", { title: "Function", component: FunctionView, under: "explore", subject: "name" }],
  ["compare", { title: "Compare", component: Compare }],
  ["profiles", { title: "Profiles", component: Profiles }],
  ["profile", { title: "Profile", component: ProfileView, under: "profiles", subject: "id" }],
  ["sql", { title: "SQL", component: Sql }],
]);

/** The selection goes along from view to view. */
function carried(route: Route, view: string): Parameters {
  const { q, metric, from, until } = scopeOf(route);
  if (view === "") return { q: productSelector(labelValue(q ?? "", "product")) };
  return view === "sql" ? {} : { q, metric, from, until };
}

function Header({ route }: { route: Route }) {
  const here = VIEWS.get(route.view)?.under ?? route.view;
  return (
    <header class="top">
      <a class="brand" href={link("")}>
        <img src="icon.svg" width="22" height="22" alt="" />
        fieldprof
      </a>
      <nav>
        {[...VIEWS]
          .filter(([, { under }]) => !under)
          .map(([view, { title }]) => (
            <a
              key={view}
              href={link(view, carried(route, view))}
              aria-current={view === here && "page"}
            >
              {title}
            </a>
          ))}
      </nav>
      <span class="spacer" />
      <CopyButton label="Copy link" text={() => location.href} />
      <button type="button" class="quiet" aria-label="Refresh" title="Refresh" onClick={refresh}>
        <Icon shape="refresh" />
      </button>
      <ThemeButton />
      {storedToken() && (
        <button type="button" class="quiet" onClick={() => replaceToken(null)}>
          Sign out
        </button>
      )}
    </header>
  );
}

function Content({ view }: { view?: View }) {
  const [error, retry] = useErrorBoundary();
  if (error) return <Failure error={error} retry={retry} />;
  if (!view)
    return (
      <Empty>
        There is no such page. <a href={link("")}>Go to the overview.</a>
      </Empty>
    );
  return <view.component />;
}

function Dashboard() {
  const route = useRoute();
  const view = VIEWS.get(route.view);
  const subject = view?.subject && route.parameters[view.subject];
  const signedOut = useSignal(needsSignIn);
  useLayoutEffect(() => {
    document.title = [subject, view?.title, "fieldprof"].filter(Boolean).join(" · ");
    scrollTo(0, 0);
  }, [view, subject]);
  if (signedOut) return <SignIn />;
  return (
    <>
      <Header route={route} />
      <main class={`view-${route.view || "overview"}`}>
        <Content
          key={`${route.view} ${subject}`}
          view={view?.subject && !subject ? undefined : view}
        />
      </main>
    </>
  );
}

/**
 * The first layout is slow, for it loads the fonts. With the selection settled before it, the
 * collector sums the flame graph meanwhile. A view meets any failure again, and shows it.
 */
async function start(): Promise<void> {
  const route = readRoute();
  if (route.view === "explore") {
    const patience = new Promise((resolve) => setTimeout(resolve, HEAD_START_MS));
    await Promise.race([prepareSelection(route).catch(() => {}), patience]);
  }
  render(<Dashboard />, document.getElementById("app") as HTMLElement);
}

start();
