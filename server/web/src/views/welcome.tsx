// What an empty collector shows, until its first profile comes.
import { useEffect } from "preact/hooks";
import { collectorUrl, connectionOptions, storedToken } from "../core/api";
import { refresh } from "../core/query";
import { Snippet } from "../parts/controls";

const POLL_MS = 3000;

export function Welcome() {
  useEffect(() => {
    const timer = setInterval(refresh, POLL_MS);
    return () => clearInterval(timer);
  }, []);
  const guarded = storedToken() !== null;
  const options = connectionOptions();
  return (
    <section class="panel welcome">
      <h1>Send your first profile</h1>
      <p class="soft">This collector has none yet. The page moves on by itself when one arrives.</p>
      {guarded && (
        <p>
          Uploads need a token: <code>fieldprof token add --role upload</code>
        </p>
      )}
      <h2>Profile any program, unchanged</h2>
      <Snippet>{`fieldprof run ${options} -- sh -c 'seq 5000000 | gzip | wc -c'`}</Snippet>
      <h2>Or import files that you have</h2>
      <Snippet>{`fieldprof import ${options} --product my-app cpu.pprof`}</Snippet>
      <small>
        pprof, .cpuprofile, perf script, folded stacks, speedscope and gperftools are understood.
      </small>
      <h2>Or report from your product, in the field</h2>
      <Snippet>{`#include <fieldprof.h>   /* cc app.c $(pkg-config --cflags --libs fieldprof) */

struct fieldprof_options options = {
    .size = sizeof options,
    .url = "${collectorUrl()}",${guarded ? '\n    .key = "TOKEN",' : ""}
    .product = "my-app",
    .version = "1.0.0",
};
fieldprof_start(&options);`}</Snippet>
    </section>
  );
}
