import { useState } from "preact/hooks";
import { apiAddress, replaceToken, request, storedToken } from "../core/api";
import { Snippet } from "../parts/controls";

async function signIn(fields: FormData): Promise<void> {
  const token = String(fields.get("token")).trim();
  if (!/^[!-~]+$/.test(token)) throw new Error("A token has no spaces or accented letters.");
  const { role } = await (await request(apiAddress("session"), {}, token)).json();
  if (role === "upload") throw new Error("This token can only upload. Sign in with a read token.");
  replaceToken(token, fields.has("remember"));
}

export function SignIn() {
  const [problem, setProblem] = useState(
    storedToken() && "The collector no longer takes your token.",
  );
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    signIn(new FormData(event.target as HTMLFormElement)).catch((error) =>
      setProblem(error.message),
    );
  };
  return (
    <form class="panel sign-in" onSubmit={onSubmit}>
      <h1 class="brand">
        <img src="icon.svg" width="26" height="26" alt="" />
        Sign in to fieldprof
      </h1>
      <label>
        Token
        <input
          name="token"
          type="password"
          autocomplete="current-password"
          required
          ref={(input) => input?.focus()}
        />
      </label>
      <label class="inline">
        <input name="remember" type="checkbox" /> Stay signed in on this computer
      </label>
      {problem && (
        <p class="failure" role="alert">
          {problem}
        </p>
      )}
      <button type="submit" class="primary">
        Sign in
      </button>
      <small>Whoever runs this collector can make you one:</small>
      <Snippet>fieldprof token add --role read</Snippet>
    </form>
  );
}
