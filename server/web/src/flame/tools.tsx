import { amend, change, useRoute } from "../core/route";
import { Choice, SearchBox } from "../parts/controls";

const DIRECTIONS = [
  [undefined, "Top down"],
  ["1", "Inverted"],
] as const;

export function FlameSearch() {
  return <SearchBox value={useRoute().parameters.search} onInput={(search) => amend({ search })} />;
}

export function FlameDirection() {
  const { invert } = useRoute().parameters;
  return (
    <Choice
      label="Direction"
      options={DIRECTIONS}
      value={invert}
      onChange={(next) => change({ invert: next, zoom: undefined })}
    />
  );
}
