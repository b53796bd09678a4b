// Runs inside the sandbox, ahead of the code under test.
globalThis.memlensObserve = (function () {
  let printed = [];
  let reached;
  const print = (...values) => void printed.push(values.map(String).join(" "));
  globalThis.console = { log: print, info: print, warn: print, error: print, debug: print };
  globalThis.memlens_reach = (place) => void (reached ??= new Set()).add(place);

  function plain(value) {
    if (value === null || ["boolean", "string"].includes(typeof value)) return value;
    if (Number.isFinite(value)) return value;
    if (typeof value === "function" || value instanceof Promise) {
      throw Object.assign(new Error("its result cannot be compared"), {
        name: "NotImplementedError",
      });
    }
    if (typeof value !== "object" || value instanceof RegExp) return { "(value)": String(value) };
    if (Array.isArray(value)) return Array.from(value, plain);
    if (value instanceof Date) return { "(date)": plain(value.getTime()) };
    if (Symbol.iterator in value) return { "(iterable)": Array.from(value, plain) };
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
  }

  function observe(subject, values, self) {
    try {
      const given = self ? [...values, self] : values;
      const before = JSON.stringify(plain(given));
      const result = plain(subject.apply(self, values));
      const after = plain(given);
      return { result, changed: JSON.stringify(after) === before ? null : after, printed };
    } catch (error) {
      const message = String(error?.message ?? error).slice(0, 100);
      return { error: String(error?.name ?? "Error"), message };
    }
  }

  return function (subject, values, self) {
    printed = [];
    return JSON.stringify({ ...observe(subject, values, self), reached: reached && [...reached] });
  };
})();
