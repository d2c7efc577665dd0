import { useState } from "preact/hooks";
import { apiAddress, download } from "../core/api";
import type { Parameters } from "../core/route";
import { Popover } from "./controls";
import { Icon } from "./icon";

const FORMATS = [
  ["html", "HTML report", "one file, works offline"],
  ["svg", "SVG flame graph", "for documents"],
  ["pprof", "pprof", "go tool pprof"],
  ["firefox", "Firefox Profiler", "profiler.firefox.com"],
  ["cpuprofile", "Chrome .cpuprofile", "DevTools"],
  ["speedscope", "speedscope", "speedscope.app"],
  ["folded", "Folded stacks", "plain text"],
];

function Formats({ parameters, close }: { parameters: Parameters; close(): void }) {
  const [busy, setBusy] = useState<string>();
  const [error, setError] = useState<Error>();
  const start = (format: string) => {
    setBusy(format);
    setError(undefined);
    download(apiAddress("export", { ...parameters, format }))
      .then(close, setError)
      .finally(() => setBusy(undefined));
  };
  return (
    <div class="menu">
      {FORMATS.map(([format, title, note]) => (
        <button key={format} type="button" onClick={() => busy || start(format)}>
          <span>{title}</span>
          {busy === format ? <i class="spinner" /> : <small>{note}</small>}
        </button>
      ))}
      {error && (
        <p class="failure" role="alert">
          {error.message}
        </p>
      )}
    </div>
  );
}

export function Download({ parameters }: { parameters: Parameters }) {
  return (
    <Popover
      label="Download"
      button={
        <>
          <Icon shape="download" /> Download
        </>
      }
    >
      {(close) => <Formats parameters={parameters} close={close} />}
    </Popover>
  );
}
