// Paper cannot be unfolded, so a printed page has every fold open, except a prediction's options.
{
  let opened = [];
  addEventListener("beforeprint", () => {
    opened.push(...document.querySelectorAll("main details:not([open], .prediction details)"));
    for (const fold of opened) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of opened) fold.open = false;
    opened = [];
  });
}

// The list at the side marks the section that is being read.
{
  const links = [...document.querySelectorAll(".side a")];
  const headingOf = (link) => document.getElementById(decodeURIComponent(link.hash.slice(1)));
  const mark = () => {
    const current = links.findLast((link) => headingOf(link).getBoundingClientRect().top < innerHeight / 4);
    for (const link of links) link.ariaCurrent = link === current ? "location" : null;
  };
  addEventListener("scroll", mark, { passive: true });
}
