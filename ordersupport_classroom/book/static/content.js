// A box that scrolls sideways is a stop for the Tab key, so that the arrow keys can scroll it.
{
  const observer = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      const box = target.closest(".scrolls, pre");
      const scrolls = box.scrollWidth > box.clientWidth;
      box.classList.toggle("overflows", scrolls);
      const attributes = { tabindex: "0", role: "group", "aria-label": "Scrolls sideways" };
      for (const [name, value] of Object.entries(attributes)) {
        if (scrolls) box.setAttribute(name, value);
        else box.removeAttribute(name);
      }
    }
  });
  for (const box of document.querySelectorAll(".scrolls, pre")) {
    observer.observe(box);
    // What is in a box can grow while the box does not, as a picture does when it has loaded.
    if (box.matches(".scrolls")) observer.observe(box.firstElementChild);
  }
}
