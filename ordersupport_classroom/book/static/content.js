// A box that scrolls sideways is a stop for the Tab key, so that the arrow keys can scroll it.
{
  const observer = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      const scrolls = target.scrollWidth > target.clientWidth;
      target.classList.toggle("overflows", scrolls);
      const attributes = { tabindex: "0", role: "group", "aria-label": "Scrolls sideways" };
      for (const [name, value] of Object.entries(attributes)) {
        if (scrolls) target.setAttribute(name, value);
        else target.removeAttribute(name);
      }
    }
  });
  for (const box of document.querySelectorAll(".scrolls, pre")) observer.observe(box);
}
