// Lists the sections that have every word of the query. search-index.js defines SECTIONS.
{
  const MOST_RESULTS = 50;
  const MOST_WORDS = 12;
  const WEIGHTS = { heading: 8, page: 2, prose: 2, code: 0.5, folded: 0.5 };
  const box = document.querySelector("input[name=q]");

  // A word matches at the start of a word. Scripts with no spaces match anywhere.
  const patternOf = (word) => `${/^[a-z0-9]/i.test(word) ? "(?<![a-z0-9])" : ""}${word}`;
  const expression = (source) => new RegExp(source, "giu");
  const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const singular = (word) => word.replace(/(?<=[a-z]{2}[a-rtv-z])s$/, "");

  function search(words) {
    const patterns = words.map((word) => expression(patternOf(word)));
    const phrase = expression(words.map(patternOf).join("s?[^\\p{L}\\p{N}]+"));
    const scoreFor = (section, pattern) =>
      Object.entries(WEIGHTS).reduce(
        (sum, [part, weight]) => sum + weight * Math.log2(1 + (section[part].match(pattern)?.length ?? 0)),
        0,
      );
    const found = [];
    for (const section of SECTIONS) {
      // A page's title alone finds the page's first section, and not each of them.
      const own = section.heading ? { ...section, page: "" } : { ...section, heading: section.page };
      const scores = patterns.map((pattern) => scoreFor(section, pattern));
      if (!scores.every(Boolean) || !patterns.some((pattern) => scoreFor(own, pattern))) continue;
      const isNamed = wordsOf(own.heading).map(singular).join() === words.join();
      const score = scores.reduce((a, b) => a + b) + 2 * scoreFor(own, phrase) + (isNamed ? 100 : 0);
      found.push({ section, score });
    }
    return found.sort((a, b) => b.score - a.score).map(({ section }) => section);
  }

  function element(name, ...children) {
    const made = document.createElement(name);
    made.append(...children); // a string is added as text
    return made;
  }

  function excerpt(section, words) {
    const any = expression(`(${words.map(patternOf).join("|")})`);
    const phrase = expression(words.map(patternOf).join("s?[^\\p{L}\\p{N}]+"));
    const text = [section.prose, section.code].find((each) => each.search(any) >= 0);
    if (!text && section.folded.search(any) >= 0) return ["The words are in a folded part."];
    const whole = text ?? section.prose;
    const at = whole.search(phrase) >= 0 ? whole.search(phrase) : whole.search(any);
    const start = Math.max(0, at - 70);
    let shown = whole.slice(start, start + 220);
    if (start > 0) shown = shown.replace(/^(\S{0,20} )?/, "… ");
    if (start + 220 < whole.length) shown = shown.replace(/( \S{0,20})?$/, " …");
    return shown.split(any).map((piece, index) => (index % 2 ? element("mark", piece) : piece));
  }

  function show() {
    const words = wordsOf(box.value).slice(0, MOST_WORDS).map(singular);
    const found = words.length ? search(words) : [];
    const items = found.slice(0, MOST_RESULTS).map((section) => {
      const link = Object.assign(element("a", section.heading || section.page), { href: section.url });
      const page = section.heading ? [element("small", section.page)] : [];
      return element("li", link, ...page, element("p", ...excerpt(section, words)));
    });
    document.getElementById("_results").replaceChildren(...items);
    let count = `${found.length} ${found.length === 1 ? "result" : "results"} for “${box.value}”.`;
    if (found.length > MOST_RESULTS) count += ` These are the best ${MOST_RESULTS}.`;
    if (!found.length) count = `No section has all the words of “${box.value}”. Try fewer words.`;
    if (!words.length) count = "Type a word in the search box.";
    document.getElementById("_count").textContent = count;
  }

  box.value = new URLSearchParams(location.search).get("q") ?? "";
  box.addEventListener("input", show);
  // So that Back, from a result, returns to the words that were typed last.
  box.addEventListener("change", () => history.replaceState(null, "", `?q=${encodeURIComponent(box.value)}`));
  show();
}
