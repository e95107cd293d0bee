// Shows one slide at a time, with its content as large as fits.
{
  const LARGEST = 1.65; // times the sizes in deck.css, on a 1280x720 screen
  const SMALLEST = 0.7; // a slide that would need less scrolls instead
  const STEPS = { ArrowRight: 1, ArrowDown: 1, PageDown: 1, " ": 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1 };
  const root = document.documentElement;
  const slides = [...document.querySelectorAll(".slide")];
  const byId = (id) => document.getElementById(id);
  // Two windows with the same deck stay in step: one for the room, and one with the notes.
  const otherWindows = new BroadcastChannel(location.pathname);
  let current = 0;

  // A larger scale leaves a narrower line, so text wraps again at each scale that is tried.
  function fit(slide, unit, smallest) {
    const area = slide.querySelector(".area");
    const content = area.firstElementChild;
    area.removeAttribute("tabindex");
    const { clientWidth: width, clientHeight: height } = area;
    const fits = (scale) => {
      content.style.width = `${width / scale}px`;
      const isTooTall = content.offsetHeight * scale > height && scale > smallest;
      return !isTooTall && content.scrollWidth <= content.clientWidth;
    };
    let [scale, tooLarge] = [0.05, LARGEST * unit];
    if (fits(tooLarge)) scale = tooLarge;
    while (tooLarge - scale > 0.005) {
      const middle = (scale + tooLarge) / 2;
      if (fits(middle)) scale = middle;
      else tooLarge = middle;
    }
    fits(scale);
    const spare = height - content.offsetHeight * scale;
    content.style.transform = `translateY(${Math.max(spare, 0) * 0.4}px) scale(${scale})`;
    if (spare < 0) area.tabIndex = 0;
  }

  function fitCurrent() {
    const unit = Math.max(0.7, Math.min(innerWidth / 1024, innerHeight / 720));
    if (root.classList.contains("showing")) fit(slides[current], unit, SMALLEST);
  }

  function show(index) {
    current = Math.max(0, Math.min(index, slides.length - 1));
    const slide = slides[current];
    for (const each of slides) each.classList.toggle("current", each === slide);
    byId("place").textContent = slide.dataset.place;
    byId("spoken").textContent = `Slide ${parseInt(slide.id)}: ${slide.querySelector("h1, h2").textContent}`;
    byId("previous").setAttribute("aria-disabled", current === 0);
    byId("next").setAttribute("aria-disabled", current === slides.length - 1);
    history.replaceState(null, "", `#${slide.id}`);
    fitCurrent();
  }

  function go(index) {
    show(index);
    otherWindows.postMessage(current);
  }

  const addressed = () => slides.findIndex((slide) => `#${slide.id}` === location.hash);

  function toggleNotes() {
    byId("notes").setAttribute("aria-pressed", root.classList.toggle("with-notes"));
    fitCurrent();
  }

  function toggleFullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else if (document.fullscreenEnabled) root.requestFullscreen();
  }

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const pressesIt = key === " " && target.matches("button, summary");
    const scrollsIt = /Up|Down/.test(key) && target.closest(".notes, .area[tabindex]");
    if (event.ctrlKey || event.metaKey || event.altKey || pressesIt || scrollsIt) return;
    if (key in STEPS) go(current + (key === " " && event.shiftKey ? -1 : STEPS[key]));
    else if (key === "Home") go(0);
    else if (key === "End") go(slides.length);
    else if (key.toLowerCase() === "n") toggleNotes();
    else if (key.toLowerCase() === "f") toggleFullScreen();
    else return;
    event.preventDefault();
  });

  let touched;
  addEventListener("touchstart", ({ touches }) => (touched = touches.length === 1 && touches[0]));
  addEventListener("touchend", ({ changedTouches: [end] }) => {
    if (!touched || visualViewport.scale > 1) return; // the reader moves about a magnified slide
    const [across, down] = [end.clientX - touched.clientX, end.clientY - touched.clientY];
    if (Math.abs(across) > Math.max(50, Math.abs(down))) go(current - Math.sign(across));
  });

  const actions = {
    previous: () => go(current - 1),
    next: () => go(current + 1),
    notes: toggleNotes,
    "full-screen": toggleFullScreen,
  };
  for (const [id, action] of Object.entries(actions)) {
    byId(id).onclick = (event) => {
      if (event.detail) byId(id).blur(); // after a mouse click, Space must still go to the next slide
      action();
    };
  }
  otherWindows.onmessage = ({ data }) => show(data);
  addEventListener("hashchange", () => go(addressed()));
  addEventListener("resize", fitCurrent);
  for (const type of ["load", "toggle"]) document.addEventListener(type, fitCurrent, true); // pictures and folds
  addEventListener("beforeprint", () => {
    root.classList.replace("showing", "printing");
    for (const slide of slides) fit(slide, 1, 0);
  });
  addEventListener("afterprint", () => {
    root.classList.replace("printing", "showing");
    fitCurrent();
  });

  root.classList.add("showing");
  document.querySelector("nav").hidden = false;
  byId("full-screen").hidden = !document.fullscreenEnabled;
  show(addressed());
}
